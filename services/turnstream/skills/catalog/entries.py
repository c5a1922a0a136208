"""A catalogue as data: sources, their entries, and which entry wins each name. No I/O."""

import hashlib
import os
from collections.abc import Iterable, Sequence

from msgspec import Struct, structs

from turnstream.contract.catalog import Kind, Notice, Savings, Skipped
from turnstream.contract.codec import decode, encode
from turnstream.contract.errors import TooLarge
from turnstream.contract.limits import MAX_CATALOG_ITEMS
from turnstream.message.text import estimate_tokens
from turnstream.skills.catalog.item import Item


class Entry(Struct, frozen=True, omit_defaults=True):
    """Where an item came from, and the hashes under which its content is stored."""

    key: str
    kind: Kind
    origin: str
    content: str
    # What a host that lists everything itself would spend on it, in every prompt.
    tokens: int
    # The hash of the file that it was parsed from, so that it is parsed only once.
    stamp: str = ""
    folder: str | None = None
    # Resource path to content hash. A file that is not text is named, but not stored.
    files: dict[str, str | None] = {}
    warning: str = ""

    def blobs(self) -> list[str]:
        return [self.content, *filter(None, self.files.values())]

    def lies_in(self, place: str) -> bool:
        return self.origin == place or self.origin.startswith(place + os.sep)

    def item(self, content: bytes) -> Item:
        stored = decode(content, Item)
        return structs.replace(stored, folder=self.folder, resources=tuple(self.files))


class Source(Struct, frozen=True, omit_defaults=True):
    """What one path, or one push, put into a catalogue."""

    name: str
    entries: tuple[Entry, ...] = ()
    skipped: tuple[Skipped, ...] = ()
    prompt_tokens: Savings | None = None

    def blobs(self) -> set[str]:
        return {blob for entry in self.entries for blob in entry.blobs()}


class Merged(Struct, frozen=True):
    entries: dict[str, Entry]
    skipped: tuple[Skipped, ...]

    def warnings(self) -> tuple[Notice, ...]:
        return tuple(Notice(e.origin, e.warning) for e in self.entries.values() if e.warning)


def content_hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def entry_for(item: Item, origin: str, stamp: str = "") -> tuple[Entry, bytes]:
    """The entry, and the content to store under its hash."""
    content = encode(item)
    listed = [item.key, item.description, item.body if item.kind == "mcp" else item.trigger]
    tokens = estimate_tokens(" ".join(listed))
    return Entry(item.key, item.kind, origin, content_hash(content), tokens, stamp), content


def merge(sources: Iterable[Source]) -> Merged:
    """The earlier source wins a name, and within a source the earlier entry."""
    winners: dict[str, Entry] = {}
    skipped: list[Skipped] = []
    for source in sources:
        skipped += source.skipped
        for entry in source.entries:
            winner = winners.setdefault(entry.key, entry)
            if not _same_place(winner, entry):
                how = "a copy of" if winner.content == entry.content else "shadowed by"
                reason = f"{how} {winner.origin}, which comes earlier and is also {entry.key!r}"
                skipped.append(Skipped(entry.origin, reason, "shadowed"))
    refuse_too_many(len(winners))
    return Merged(winners, tuple(dict.fromkeys(skipped)))


def breakage(entry: Entry, sources: Iterable[Source]) -> str:
    """Why the place that it came from could not be read again, if that is so."""
    for source in sources:
        for each in source.skipped:
            covers = each.origin == source.name or entry.lies_in(each.origin)
            if each.kind == "unreadable" and covers and entry in source.entries:
                return each.reason
    return ""


def _same_place(first: Entry, second: Entry) -> bool:
    """One file that two roots reach is one skill."""
    return (first.origin, first.content) == (second.origin, second.content)


def replace_sources(existing: Sequence[Source], synced: Sequence[Source]) -> list[Source]:
    """Synced sources take the place of their old versions, in the order they were given."""
    fresh = {source.name: source for source in synced}
    places = (place for place, source in enumerate(existing) if source.name in fresh)
    if [source.name for source in existing if source.name in fresh] == list(fresh):
        return [fresh.get(source.name, source) for source in existing]
    first = next(places, len(existing))
    later = [source for source in existing[first:] if source.name not in fresh]
    return [*existing[:first], *fresh.values(), *later]


def refuse_too_many(items: int) -> None:
    if items > MAX_CATALOG_ITEMS:
        raise TooLarge(
            f"a catalogue holds at most {MAX_CATALOG_ITEMS:,} items; use several catalogues"
        )
