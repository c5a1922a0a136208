"""Telling what a path holds, and reading it. Nothing here writes to a source."""

import asyncio
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from turnstream.contract.catalog import Skipped
from turnstream.contract.errors import InvalidInput, Unavailable
from turnstream.skills.catalog.entries import Entry, Source, merge
from turnstream.skills.catalog.item import Item
from turnstream.skills.catalog.sources.folders import read_folder, read_skill
from turnstream.skills.catalog.sources.host_rules import HostRules
from turnstream.skills.catalog.sources.mcp_config import Server, servers_in
from turnstream.skills.catalog.sources.mcp_files import read_document
from turnstream.skills.catalog.sources.reading import OnItem, Reading, printable
from turnstream.skills.catalog.sources.tools import add_tools, saved_tools

SERVER_TIMEOUT = 30.0
_SERVERS_AT_ONCE = 8


class LocalCatalog(Struct, frozen=True):
    """A catalogue held in this process, for use without Redis."""

    items: dict[str, Item]
    entries: dict[str, Entry]
    blobs: dict[str, bytes]
    skipped: tuple[Skipped, ...]

    async def read_blobs(self, names: list[str]) -> list[bytes | None]:
        return [self.blobs.get(name) for name in names]


def source_name(path: Path) -> str:
    """Not resolved: a link that is pointed elsewhere is still the same source."""
    return printable(os.path.abspath(path.expanduser()))  # noqa: PTH100


async def read_path(
    path: Path,
    previous: Source | None = None,
    *,
    on_item: OnItem | None = None,
    server_timeout: float = SERVER_TIMEOUT,
    rules: HostRules | None = None,
) -> Reading:
    """Raises if the path cannot be read at all and has no `previous` entries to fall back on."""
    path = Path(source_name(path))
    reading = Reading(previous or Source(str(path)), on_item, rules)
    try:
        if path.is_dir():
            await asyncio.to_thread(read_folder, path.resolve(), reading)
        elif not path.exists():
            raise InvalidInput(f"{path} does not exist; check the path")
        elif path.suffix.lower() == ".md":
            await asyncio.to_thread(read_skill, path.parent.resolve() / path.name, reading)
        elif path.suffix.lower() in (".json", ".jsonc", ".json5", ".toml", ".yml", ".yaml"):
            await _read_mcp_file(path, reading, server_timeout)
        else:
            raise InvalidInput(f"{path} is not a folder, nor a .md, .json, .toml or .yml file")
    except (InvalidInput, OSError) as error:
        reason = f"cannot read {path}: {error.strerror}" if isinstance(error, OSError) else error
        if previous is None:
            raise InvalidInput(str(reason)) from None
        reading.fail(path, str(reason))
        reading.failed = True
    return reading


async def read_local(paths: Sequence[Path], rules: HostRules | None = None) -> LocalCatalog:
    return _local([await read_path(path, rules=rules) for path in paths])


def read_named(files: Mapping[str, Path], host: str | None = None) -> LocalCatalog:
    """Skills that a host's own rules have found, each under the name that the host gives it."""
    reading = Reading(Source(host or "files"), rules=HostRules(host=host))
    for name, path in files.items():
        read_skill(path.parent.resolve() / path.name, reading, name)
    return _local([reading])


def _local(readings: Sequence[Reading]) -> LocalCatalog:
    merged = merge(reading.source() for reading in readings)
    blobs = {name: blob for reading in readings for name, blob in reading.blobs.items()}
    items = {key: entry.item(blobs[entry.content]) for key, entry in merged.entries.items()}
    return LocalCatalog(items, merged.entries, blobs, merged.skipped)


def read_items(paths: Sequence[Path]) -> list[Item]:
    return list(asyncio.run(read_local(paths)).items.values())


async def _read_mcp_file(path: Path, reading: Reading, timeout: float) -> None:
    document = await asyncio.to_thread(read_document, path)
    tools = saved_tools(document)
    if tools is not None and path.suffix.lower().startswith(".json"):
        await asyncio.to_thread(add_tools, tools, path.stem, str(path), reading)
        return
    servers = servers_in(document, path)
    for name, reason in servers.disabled.items():
        reading.ignore(f"{path}#{name}", reason)
    for name, reason in servers.unusable.items():
        reading.fail(f"{path}#{name}", reason)
    answers = await _ask(servers.usable, timeout)
    for server, answer in zip(servers.usable, answers, strict=True):
        if isinstance(answer, Unavailable):
            reading.fail(f"{path}#{server.name}", answer.message)
        else:
            add_tools(answer, server.name, f"{path}#{server.name}", reading)
    answered = not all(isinstance(answer, Unavailable) for answer in answers)
    reading.failed = bool(servers.usable or servers.unusable) and not answered


async def _ask(servers: list[Server], timeout: float) -> list[Sequence[object] | Unavailable]:
    # The SDK takes a second to import, which a sync of folders should not pay.
    from turnstream.skills.catalog.sources.mcp_servers import list_tools

    starting = asyncio.Semaphore(_SERVERS_AT_ONCE)

    async def ask(server: Server) -> Sequence[object] | Unavailable:
        async with starting:
            try:
                return await list_tools(server, timeout)
            except Unavailable as error:
                return error

    return await asyncio.gather(*map(ask, servers))
