"""Finding the skill or tool that a conversation names in a catalogue."""

from pathlib import PurePath

from turnstream.log import Log
from turnstream.skills.catalog.entries import merge
from turnstream.skills.catalog.storage import Storage

_CATALOGS_KEPT = 32


class Items:
    def __init__(self, log: Log) -> None:
        self._storage = Storage(log)
        self._kept: dict[str, dict[str, str]] = {}

    async def keys(self, catalog: str) -> dict[str, str]:
        """Also by a skill's folder and by a tool's own name, which may be all that is known."""
        if (version := await self._storage.version(catalog)) not in self._kept:
            entries = list(merge((await self._storage.read(catalog)).sources).entries.values())
            by_name = {entry.key.split("__", 2)[-1]: entry.key for entry in entries[::-1]}
            by_folder = {PurePath(e.folder).name: e.key for e in entries[::-1] if e.folder}
            if len(self._kept) >= _CATALOGS_KEPT:
                del self._kept[next(iter(self._kept))]
            self._kept[version] = by_name | by_folder | {entry.key: entry.key for entry in entries}
        return self._kept[version]
