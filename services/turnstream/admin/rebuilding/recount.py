"""Finding what is wrong in a partition's counters and index. Each comes with its remedy."""

from collections import defaultdict
from collections.abc import AsyncIterator, Sequence

from turnstream.admin.stored import readable_summary
from turnstream.insight import index
from turnstream.log.maintenance import Change, Lock
from turnstream.log.service import Tally
from turnstream.log.shared import batches
from turnstream.log.streams import fields_of

Errors = AsyncIterator[tuple[str, Change]]


async def counter_errors(lock: Lock, tables: Sequence[str], tally: Tally) -> Errors:
    """`tally` is as of the journal's start. A remedy adds, so later commits do not spoil it."""
    store, keys = lock.store, lock.keys
    right: defaultdict[str, dict[bytes, bytes]] = defaultdict(dict)
    for (table, field), count in tally.items():
        if count:
            right[keys.counter(table)][field] = b"%d" % count
    for some in batches(list(map(keys.counter, tables)), 8):
        tables_now = await store.read(("HGETALL", key) for key in some)
        for key, flat in zip(some, tables_now, strict=True):
            suspects = {field for field, _ in fields_of(flat).items() ^ right[key].items()}
            for fields in batches(sorted(suspects), 500):
                if remedy := await _remedy(lock, key, fields, right[key]):
                    yield key, remedy


async def _remedy(
    lock: Lock, key: str, fields: Sequence[bytes], right: dict[bytes, bytes]
) -> Change:
    noted = (b"%s\n%s" % (key.encode(), field) for field in fields)
    reads = [("HMGET", key, *fields), ("HMGET", lock.keys.journal, *noted)]
    remedy = Change()
    for field, now, moved in zip(fields, *await lock.store.read(reads), strict=True):
        if now and not now.removeprefix(b"-").isdigit():
            remedy.add("HDEL", key, field)
            now = 0
        if error := int(now or 0) - int(moved or 0) - int(right.get(field, 0)):
            remedy.add("HINCRBY", key, field, -error)
    return remedy


async def index_errors(lock: Lock, expected: set[bytes]) -> Errors:
    """Commits have moved some members since, so each suspect is held against its summary now."""
    store, keys, found = lock.store, lock.keys, set()
    start = b"-"
    while page := await store.call("ZRANGE", keys.index, start, "+", "BYLEX", "LIMIT", 0, 1000):
        found.update(page)
        start = b"(" + page[-1]
    for member in found ^ expected:
        session_id = member.partition(b"\xff")[2][index.RANK_DIGITS :].decode(errors="replace")
        reads = [("GET", keys.summary(session_id)), ("ZSCORE", keys.index, member)]
        packed, score = await store.read(reads)
        belongs = member in index.members(readable_summary(packed), session_id)
        if belongs != (score is not None):
            remedy = Change().expect(packed, "GET", keys.summary(session_id))
            if belongs:
                remedy.add("ZADD", keys.index, 0, member)
            else:
                remedy.add("ZREM", keys.index, member)
            yield keys.index, remedy
