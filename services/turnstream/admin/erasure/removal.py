"""Removing a stream, or some of its records, in one step with all that was derived from them."""

from collections.abc import Iterator, Sequence

from turnstream.admin.rebuilding.replay import Replay
from turnstream.admin.stored import Base, Stored, common_fields, service_of
from turnstream.log.keys import PartitionKeys
from turnstream.log.maintenance import Change, Lock
from turnstream.log.script import Key, script
from turnstream.log.service import Tally
from turnstream.log.shared import batches
from turnstream.log.store import Store
from turnstream.log.streams import Entry


@script
def _erase_feed(
    *, feed: Key, start: bytes, stop: int, session_ids: list[str], text: bytes | None
) -> bytes | None:
    """Deletes from one page. Returns its last id, or None at the end."""


def unlink_stream(change: Change, stored: Stored, tally: Tally) -> Tally:
    """All but its remembered event ids. Returns how its share of the report moves."""
    keys, stream = stored.keys, stored.stream
    change.unlink(keys.records(stream), *keys.derived(stream)).count(keys.counter, tally, -1)
    stored.set_oldest(change, None)
    return stored.swap_summary(change, None)


def attachments_of(stored: Stored, entries: Sequence[Entry]) -> Iterator[str]:
    for entry in entries:
        event_id = common_fields(entry).event_id
        yield stored.keys.attachment(service_of(entry), stored.stream, event_id)


async def remove_stream(lock: Lock, stored: Stored, *, if_unchanged: bool = False) -> Stored | None:
    """Records that are committed meanwhile go too or, with `if_unchanged`, spare the stream.

    Returns the stream as it last was.
    """
    replay = Replay(stored)
    while True:
        async for page in stored.pages(replay.last_id):
            await lock.apply(Change().unlink(*attachments_of(stored, page)))
            for entry in page:
                replay.add(entry)
            await replay.tally()
        change = stored.unchanged().unlink(stored.keys.seen(stored.stream))
        unlink_stream(change, stored, await replay.tally())
        if await lock.apply(change):
            return stored
        if if_unchanged:
            return None
        stored = await stored.again()


async def remove_records(lock: Lock, stored: Stored, old: Sequence[Entry], base: Base) -> bool:
    """From anywhere in a stream, which then is `base` and its other records.

    False, with nothing done, for a session whose summary this process could not fold.
    """
    keys, stream, ids = stored.keys, stored.stream, {entry_id for entry_id, _ in old}
    before, after = Replay(stored), Replay(stored, base)
    while True:
        async for entry in stored.entries(before.last_id):
            before.add(entry)
            if entry[0] not in ids:
                after.add(entry)
        if after.unread and stream.kind == "session":
            return False
        moves = Tally(await after.tally())
        moves.subtract(await before.tally())
        change = stored.unchanged().count(keys.counter, moves)
        change.unlink(keys.snapshots(stream), *attachments_of(stored, old))
        for some in batches(sorted(ids), 1000):
            change.add("XDEL", keys.records(stream), *some)
        stored.swap_summary(change, after.summary)
        # Other heads make every worker fold the stream again.
        stored.set_heads(change, after.heads)
        if base.cut:
            base.write(change, keys.base(stream))
        elif not after.length:
            unlink_stream(change, stored, Tally())
        if await lock.apply(change):
            return True
        stored = await stored.again()


async def erase_from_feed(
    store: Store, keys: PartitionKeys, session_ids: list[str], until: int, text: bytes | None = None
) -> None:
    """Entries with no session whose record holds `text` go too.

    The feed is read from its start, since it may hold records that retention has removed.
    """
    start = b"-"
    while last := await store.eval(
        _erase_feed(feed=keys.feed, start=start, stop=until, session_ids=session_ids, text=text)
    ):
        start = b"(" + last
