"""One source while it is being read: its entries so far, and the content that is new."""

from collections.abc import Callable

from turnstream.contract.catalog import Savings, Skipped
from turnstream.skills.catalog.entries import (
    Entry,
    Source,
    content_hash,
    entry_for,
    refuse_too_many,
)
from turnstream.skills.catalog.item import Item
from turnstream.skills.catalog.sources.host_rules import HostRules

OnItem = Callable[[], object]


class Reading:
    def __init__(
        self, previous: Source, on_item: OnItem | None = None, rules: HostRules | None = None
    ) -> None:
        self.rules = rules or HostRules()
        self.blobs: dict[str, bytes] = {}
        # Nothing at all could be read.
        self.failed = False
        self.prompt_tokens: Savings | None = None
        self._previous = previous
        self._on_item = on_item
        self._by_stamp = {entry.stamp: entry for entry in previous.entries}
        self._stored = previous.blobs()
        self._entries: list[Entry] = []
        self._skipped: list[Skipped] = []

    def already_parsed(self, stamp: str) -> Entry | None:
        return self._by_stamp.get(stamp)

    def entry(self, item: Item, origin: str, stamp: str = "") -> Entry:
        entry, content = entry_for(item, origin, stamp)
        self.store(content)
        return entry

    def store(self, content: bytes) -> str:
        name = content_hash(content)
        if name not in self._stored:
            self.blobs[name] = content
        return name

    def add(self, entry: Entry) -> None:
        self._entries.append(entry)
        refuse_too_many(len(self._entries))
        if self._on_item:
            self._on_item()

    def ignore(self, origin: object, reason: str) -> None:
        self._skipped.append(Skipped(printable(origin), reason))

    def fail(self, origin: object, reason: str) -> None:
        """Whatever `origin` gave the last time that it could be read stays in the catalogue."""
        place = printable(origin)
        whole = place == self._previous.name
        kept = [entry for entry in self._previous.entries if whole or entry.lies_in(place)]
        self._entries += kept
        if kept:
            reason += f" (last good entries kept: {len(kept)})"
        self._skipped.append(Skipped(place, printable(reason), "unreadable"))

    def source(self) -> Source:
        entries, skipped = tuple(self._entries), tuple(self._skipped)
        return Source(self._previous.name, entries, skipped, self.prompt_tokens)


def printable(path: object) -> str:
    """A file name need not be UTF-8, and JSON must be."""
    return str(path).encode(errors="replace").decode()
