"""What all replicas share: versioned documents, blobs named after their content, and values."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from hashlib import blake2b
from itertools import chain
from math import ceil
from typing import Any, NamedTuple, TypeVar, cast

from turnstream.contract.errors import Unavailable
from turnstream.log.script import Key, script
from turnstream.log.store import Store

T = TypeVar("T")

ABSENT = ""
"""The version of a document that does not exist."""
_ANY_VERSION = "*"
_WATCH_SECONDS = 0.2
_RELEASED_BLOB_SECONDS = 3600


@script
def _put_document(
    *, versions: Key, documents: Key, name: str, expected: str, version: str, data: bytes
) -> int:
    """Returns 0 if the stored version is not `expected`. An empty `version` deletes it."""


def batches(items: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))


class Document(NamedTuple):
    version: str
    data: bytes


class SharedState:
    """A version is a digest of the content, so that it is never reused for other content."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._secret: bytes | None = None

    async def secret(self) -> bytes:
        """The deployment's key for hashes of text. No record or export holds it."""
        if self._secret is None:
            values = Values(self._store)
            self._secret = await values.setdefault("query_hash_key", secrets.token_bytes(32))
        return self._secret

    async def _keys(self) -> list[str]:
        return await self._store.shared_keys("versions", "documents")

    async def get(self, name: str) -> Document | None:
        version, data = await self._store.read(("HGET", key, name) for key in await self._keys())
        return None if version is None else Document(version.decode(), data)

    async def put(self, name: str, data: bytes, *, if_version: str = _ANY_VERSION) -> str | None:
        """The new version, or None when the stored one is not `if_version`."""
        version = blake2b(data, digest_size=10).hexdigest()
        return version if await self._swap(name, if_version, version, data) else None

    async def delete(self, name: str, *, if_version: str = _ANY_VERSION) -> bool:
        return await self._swap(name, if_version, ABSENT, b"")

    async def _swap(self, name: str, old: str, new: str, data: bytes) -> bool:
        versions, documents = await self._keys()
        put = _put_document(
            versions=versions, documents=documents, name=name, expected=old, version=new, data=data
        )
        return bool(await self._store.eval(put))

    async def version(self, name: str) -> str:
        versions, _ = await self._keys()
        version: bytes = await self._store.call("HGET", versions, name) or b""
        return version.decode()

    async def versions(self, prefix: str = "") -> dict[str, str]:
        versions, _ = await self._keys()
        stored = await self._store.call("HGETALL", versions)
        named = ((name.decode(), version.decode()) for name, version in stored.items())
        return {name: version for name, version in named if name.startswith(prefix)}

    def follow(self, name: str) -> "Follower":
        """Of one document or, if `name` ends in `/`, of all that are under it."""
        return Follower(self, name)


class Follower:
    """Tells what has changed since it last told. A document that is gone is told as None."""

    def __init__(self, shared: SharedState, name: str) -> None:
        self._shared, self._name = shared, name
        self._told: dict[str, str] | None = None
        self._fetching = asyncio.Lock()

    async def changes(self) -> dict[str, Document | None]:
        """Asks Redis now. The first call tells of a single document even if there is none."""
        if self._name.endswith("/"):
            versions = await self._shared.versions(self._name)
        else:
            versions = {self._name: await self._shared.version(self._name)}
        if versions == self._told:
            return {}
        # One at a time, so that an older document is never told after a newer one.
        async with self._fetching:
            told = self._told or {}
            names = [name for name in versions | told if versions.get(name) != told.get(name)]
            changed = {name: await self._shared.get(name) for name in names}
            now = {name: each.version if each else ABSENT for name, each in changed.items()}
            self._told = {name: (told | now)[name] for name in versions}
            return changed

    async def __aiter__(self) -> AsyncIterator[dict[str, Document | None]]:
        """Each change, for ever. Outages are waited out."""
        while True:
            changed = {}
            with suppress(Unavailable):
                changed = await self.changes()
            if changed:
                yield changed
            await asyncio.sleep(_WATCH_SECONDS)


class Blobs:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def _keys(self, names: Iterable[str]) -> list[str]:
        return await self._store.shared_keys(*(f"blob:{name}" for name in names))

    async def _each(self, names: Iterable[str], *command: Any) -> list[Any]:
        keys = batches(await self._keys(names), 1000)
        return [reply for some in keys for reply in await self._store.each(some, *command)]

    async def put(self, blobs: Mapping[str, bytes]) -> None:
        pairs = list(zip(await self._keys(blobs), blobs.values(), strict=True))
        for some in batches(pairs, 100):
            await self._store.call("MSET", *chain.from_iterable(some))

    async def get(self, names: Iterable[str]) -> list[bytes | None]:
        keys = batches(await self._keys(names), 200)
        return [blob for some in keys for blob in await self._store.call("MGET", *some)]

    async def missing(self, names: Sequence[str]) -> list[str]:
        found = await self._each(names, "EXISTS")
        return [name for name, exists in zip(names, found, strict=True) if not exists]

    async def release(self, names: Iterable[str]) -> None:
        """Let them expire, late enough that a replica still on the old version can read them."""
        await self._each(names, "EXPIRE", _RELEASED_BLOB_SECONDS, "NX")

    async def keep(self, names: Iterable[str]) -> None:
        """Undo `release`, as `put` does."""
        await self._each(names, "PERSIST")

    async def names(self) -> AsyncIterator[str]:
        (prefix,) = await self._keys([""])
        async for key in self._store.scan(prefix):
            yield key.removeprefix(prefix)


class Values:
    """Small values that are in no export. They can be set even while Redis is full."""

    def __init__(self, store: Store) -> None:
        self._store = store

    async def _run(self, command: str, name: str, *words: str | bytes | int) -> bytes | None:
        (reply,) = await self._store.each(await self._store.shared_keys(name), command, *words)
        return cast(bytes | None, reply)

    async def get(self, name: str) -> bytes | None:
        (key,) = await self._store.shared_keys(name)
        return cast(bytes | None, await self._store.call("GET", key))

    async def set(self, name: str, value: bytes, *, seconds: float | None = None) -> None:
        await self._run("SET", name, value, *_expiry(seconds))

    async def setdefault(self, name: str, value: bytes, *, seconds: float | None = None) -> bytes:
        """The value of whoever came first."""
        return await self._run("SET", name, value, "NX", "GET", *_expiry(seconds)) or value

    async def take_turn(self, name: str, seconds: float) -> bool:
        """True for one of all who ask in so many seconds."""
        return bool(await self._run("SET", name, 1, "NX", *_expiry(seconds)))


def _expiry(seconds: float | None) -> tuple[str | int, ...]:
    return () if seconds is None else ("PX", ceil(seconds * 1000))
