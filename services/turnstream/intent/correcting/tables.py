"""The corrections in force, as counters that the commit moves and an erasure moves back.

They are spread over buckets. The index has each bucket's size and a checksum, so that a replica
reads again only the buckets that changed.
"""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple
from zlib import crc32

import msgspec

from turnstream.contract.feedback import Correction
from turnstream.contract.intent import IntentCorrected, IntentCorrectionWithdrawn
from turnstream.log.counters import Counters
from turnstream.log.service import Count

INDEX_TABLE = "intent:corrections"
_BUCKETS = 64


class Stored(NamedTuple):
    correction: Correction
    vector: bytes


def counts(record: IntentCorrected | IntentCorrectionWithdrawn) -> Iterator[Count]:
    sign = 1 if isinstance(record, IntentCorrected) else -1
    field = msgspec.msgpack.encode(Stored(record.correction, record.vector))
    bucket = crc32(record.correction.id.encode()) % _BUCKETS
    yield Count(f"{INDEX_TABLE}:{bucket}", field, sign)
    yield Count(INDEX_TABLE, f"{bucket} size", sign)
    yield Count(INDEX_TABLE, f"{bucket} checksum", sign * (crc32(field) >> 4))


async def read_checksums(counters: Counters) -> dict[int, tuple[int, int]]:
    """The size and the checksum of each bucket that holds a correction."""
    index = await counters.read(INDEX_TABLE)
    sums = ((n, index[b"%d size" % n], index[b"%d checksum" % n]) for n in range(_BUCKETS))
    return {bucket: (size, checksum) for bucket, size, checksum in sums if size > 0}


async def read_buckets(counters: Counters, buckets: list[int]) -> list[list[Stored]]:
    tables: list[Counter[bytes]] = await counters.read_many([f"{INDEX_TABLE}:{n}" for n in buckets])
    return [[msgspec.msgpack.decode(field, type=Stored) for field in +table] for table in tables]


async def read_corrections(counters: Counters) -> list[Correction]:
    buckets = await read_buckets(counters, list(await read_checksums(counters)))
    return [stored.correction for bucket in buckets for stored in bucket]
