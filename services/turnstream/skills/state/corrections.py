"""Corrections as counter fields, so that a commit adds one and an erasure takes it out."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple
from zlib import crc32

from msgspec import msgpack

from turnstream.contract.corrections import SkillCorrection
from turnstream.log.counters import Counters

# A replica reads a shard again when it changes, and not all of a catalogue's corrections.
SHARDS = tuple(f"{shard:02x}" for shard in range(64))


class StoredCorrection(NamedTuple):
    correction: SkillCorrection
    vector: bytes
    encoder: str

    @property
    def field(self) -> bytes:
        return msgpack.encode(self)


def shard_of(correction_id: str) -> str:
    return SHARDS[crc32(correction_id.encode()) % len(SHARDS)]


def corrections_table(catalog: str, shard: str) -> str:
    return f"skills:corrections:{shard}:{catalog}"


def correction_marks_table(catalog: str) -> str:
    """By shard, the sum of its corrections' marks."""
    return f"skills:correction_marks:{catalog}"


def in_force(table: Counter[bytes]) -> Iterator[StoredCorrection]:
    return (msgpack.decode(field, type=StoredCorrection) for field in +table)


async def read_corrections(counters: Counters, catalog: str) -> list[SkillCorrection]:
    marks = await counters.read(correction_marks_table(catalog))
    tables = await counters.read_many([corrections_table(catalog, s.decode()) for s in +marks])
    return [stored.correction for table in tables for stored in in_force(table)]
