"""Catalogues in Redis: a small document names its sources, and the rest is blobs by hash."""

import asyncio
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct

from turnstream.contract.catalog import DEFAULT_CATALOG, Mode, Routing
from turnstream.contract.codec import decode, encode
from turnstream.contract.errors import Conflict, NotFound
from turnstream.contract.limits import check_id
from turnstream.log import Log
from turnstream.log.shared import ABSENT
from turnstream.skills.catalog.entries import Entry, Source, content_hash
from turnstream.skills.catalog.item import Item

DOCUMENTS = "skills/catalog/"
_BLOBS = "skills/"
# Read at each use, so it is not among the `skills/` documents that readiness waits for.
_ROUTING = "routing"
_FORMAT = 1


class _Format(Struct):
    v: int


class _Document(_Format):
    # The hash of each source, by its name, the one that wins a name first.
    sources: tuple[tuple[str, str], ...]


class Stored(NamedTuple):
    version: str = ABSENT
    sources: Sequence[Source] = ()
    hashes: Sequence[str] = ()
    """Of the sources themselves."""
    complete: bool = True


class Storage:
    def __init__(self, log: Log) -> None:
        self._shared = log.shared
        self._blobs = log.blobs

    async def routing(self) -> Routing:
        document = await self._shared.get(_ROUTING)
        return decode(document.data, Routing) if document else Routing("routed")

    async def set_routing(self, mode: Mode) -> Routing:
        data = encode({"v": 1, "mode": mode})
        routing = decode(data, Routing)
        await self._shared.put(_ROUTING, data)
        return routing

    async def version(self, catalog: str) -> str:
        return await self._shared.version(DOCUMENTS + catalog)

    async def versions(self) -> dict[str, str]:
        versions = await self._shared.versions(DOCUMENTS)
        return {name.removeprefix(DOCUMENTS): version for name, version in versions.items()}

    async def read(self, catalog: str) -> Stored:
        """A source that Redis has lost is empty until its next sync."""
        check_id("catalog", catalog)
        document = await self._shared.get(DOCUMENTS + catalog)
        if document is None:
            return Stored()
        if decode(document.data, _Format).v > _FORMAT:
            raise Conflict("a newer release wrote this catalogue; upgrade", code="newer_format")
        hashes = dict(decode(document.data, _Document).sources)
        blobs = dict(zip(hashes, await self.get(hashes.values()), strict=True))
        sources = [decode(blob, Source) if blob else Source(name) for name, blob in blobs.items()]
        return Stored(document.version, sources, list(hashes.values()), all(blobs.values()))

    async def existing(self, catalog: str) -> Stored:
        stored = await self.read(catalog)
        if stored.version == ABSENT and catalog != DEFAULT_CATALOG:
            raise NotFound("no catalogue has that name; `turnstream catalog list` names them")
        return stored

    async def write(self, catalog: str, sources: Sequence[Source], if_version: str) -> bool:
        """False if another writer came first. With no sources, the catalogue is deleted."""
        if not sources:
            return await self._shared.delete(DOCUMENTS + catalog, if_version=if_version)
        blobs = {source.name: encode(source) for source in sources}
        hashes = {name: content_hash(blob) for name, blob in blobs.items()}
        await self.add({hashes[name]: blob for name, blob in blobs.items()})
        document = encode(_Document(_FORMAT, tuple(hashes.items())))
        return bool(await self._shared.put(DOCUMENTS + catalog, document, if_version=if_version))

    async def get(self, names: Iterable[str]) -> list[bytes | None]:
        return await self._blobs.get(_BLOBS + name for name in names)

    async def items(self, entries: Collection[Entry]) -> dict[str, Item]:
        """By key, without those that Redis has lost."""
        pairs = zip(entries, await self.get(entry.content for entry in entries), strict=True)
        return await asyncio.to_thread(dict, ((e.key, e.item(blob)) for e, blob in pairs if blob))

    async def add(self, blobs: Mapping[str, bytes]) -> None:
        """Only what Redis lacks is sent."""
        await self._blobs.put({_BLOBS + name: blobs[name] for name in await self.claim(blobs)})

    async def claim(self, names: Iterable[str]) -> set[str]:
        """Keep these from expiring, and return those that are not there."""
        keys = [_BLOBS + name for name in names]
        await self._blobs.keep(keys)
        return {key.removeprefix(_BLOBS) for key in await self._blobs.missing(keys)}

    async def sweep(self, needed: set[str]) -> None:
        """Let every other blob expire. It lasts long enough for a sync under way to claim it."""
        keys = {_BLOBS + name for name in needed}
        stored = {key async for key in self._blobs.names() if key.startswith(_BLOBS)}
        await self._blobs.release(stored - keys)
        await self._blobs.keep(stored & keys)
