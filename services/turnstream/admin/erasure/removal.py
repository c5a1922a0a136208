"""Removing a stream, or some of its records, in one step with all that was derived from them."""

from collections.abc import Sequence

from msgspec.structs import replace

from turnstream.admin.rebuilding.replay import Replay, common_fields, entries_of
from turnstream.admin.rebuilding.tally import Tally, move_counters
from turnstream.admin.stored import Base, Stored, name_in_oldest, read_one
from turnstream.log import Log
from turnstream.log.attachments import attachment_key
from turnstream.log.keys import PartitionKeys
from turnstream.log.maintenance import keys as admin_keys
from turnstream.log.maintenance.change import Change
from turnstream.log.maintenance.lock import Lock
from turnstream.log.script import Key, script
from turnstream.log.service import Spec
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
    for key in (keys.records(stream), *admin_keys.derived(keys, stream)):
        change.add("UNLINK", key)
    change.add("ZREM", keys.oldest, name_in_oldest(stream))
    move_counters(change, keys.counter, tally, -1)
    return stored.swap_summary(change, None)


def unlink_attachments(change: Change, stored: Stored, entries: Sequence[Entry]) -> None:
    for entry in entries:
        service, event_id = entry[1].get(b"service", b"").decode(), common_fields(entry).event_id
        change.add("UNLINK", attachment_key(stored.keys, service, stored.stream, event_id))


async def remove_stream(
    log: Log, specs: Sequence[Spec], lock: Lock, stored: Stored, *, if_unchanged: bool = False
) -> Stored | None:
    """Records that are committed meanwhile go too or, with `if_unchanged`, spare the stream.

    Returns the stream as it last was.
    """
    replay = Replay(log, specs, stored)
    while True:
        async for page in entries_of(log.store, stored, replay.last_id):
            attachments = Change()
            unlink_attachments(attachments, stored, page)
            await lock.apply(attachments)
            for entry in page:
                replay.add(entry)
            await replay.tally()
        change = stored.unchanged()
        unlink_stream(change, stored, await replay.tally())
        change.add("UNLINK", stored.keys.seen(stored.stream))
        if await lock.apply(change):
            return stored
        if if_unchanged:
            return None
        stored = await read_one(log.store, stored.stream)


async def remove_records(
    log: Log, specs: Sequence[Spec], lock: Lock, stored: Stored, old: Sequence[Entry], base: Base
) -> bool:
    """From anywhere in a stream, which then is `base` and its other records.

    False, with nothing done, for a session whose summary this process could not fold.
    """
    keys, stream, ids = stored.keys, stored.stream, {entry_id for entry_id, _ in old}
    before, after = Replay(log, specs, stored), Replay(log, specs, replace(stored, base=base))
    while True:
        async for page in entries_of(log.store, stored, before.last_id):
            for entry in page:
                before.add(entry)
                if entry[0] not in ids:
                    after.add(entry)
        if after.unread and stream.kind == "session":
            return False
        change, moves = stored.unchanged(), Tally(await after.tally())
        moves.subtract(await before.tally())
        move_counters(change, keys.counter, moves)
        stored.swap_summary(change, after.summary)
        unlink_attachments(change, stored, old)
        for some in batches(sorted(ids), 1000):
            change.add("XDEL", keys.records(stream), *some)
        # Other heads make every worker fold the stream again.
        change.add("UNLINK", keys.snapshots(stream))
        change.add("UNLINK", keys.heads(stream))
        for service, head in after.heads.items():
            change.add("HSET", keys.heads(stream), service, head)
        if base.cut:
            base.write(change, admin_keys.base(keys, stream))
        elif not after.length:
            unlink_stream(change, stored, Tally())
        if await lock.apply(change):
            return True
        stored = await read_one(log.store, stream)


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
