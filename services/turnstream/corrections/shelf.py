"""Corrections as counter fields, so that a commit adds one and an erasure takes it out.

A shelf holds those of the intents, or of one catalogue. It is spread over shards, and its index
has a mark for each, so that a replica reads again only the shards that changed.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple
from zlib import crc32

from msgspec import msgpack

from turnstream.contract.corrections import (
    SkillCorrected,
    SkillCorrection,
    SkillCorrectionWithdrawn,
)
from turnstream.contract.errors import NotFound
from turnstream.contract.intent import IntentCorrected, IntentCorrection, IntentCorrectionWithdrawn
from turnstream.log.counters import Counters
from turnstream.log.ownership import owned
from turnstream.log.service import Count

Corrected = IntentCorrected | SkillCorrected
Withdrawn = IntentCorrectionWithdrawn | SkillCorrectionWithdrawn

_SHARDS = 64


class Part(NamedTuple):
    """One thing that a correction says: its `intent`, its `skill` or its `not_skill`."""

    kind: str
    name: str | None

    def overrides(self, earlier: "Part") -> bool:
        """A request has one right answer, and any number of wrong ones."""
        return self.name == earlier.name or self.kind == earlier.kind != "not_skill"


class Stored(NamedTuple):
    correction: IntentCorrection | SkillCorrection
    vector: bytes
    encoder: str = ""

    @classmethod
    def of(cls, record: Corrected | Withdrawn) -> "Stored":
        return cls(record.correction, record.vector, getattr(record, "encoder", ""))

    @property
    def parts(self) -> list[Part]:
        if isinstance(said := self.correction, IntentCorrection):
            return [Part("intent", said.name)]
        both = Part("skill", said.skill), Part("not_skill", said.not_skill)
        return [part for part in both if part.name]

    def replaces(self, old: "Stored") -> bool:
        """It is of the same request and session, and overrides all that `old` says."""
        return (
            self.vector == old.vector
            and self.correction.session_id == old.correction.session_id
            and all(any(mine.overrides(part) for mine in self.parts) for part in old.parts)
        )

    def withdrawal(self) -> Withdrawn:
        if isinstance(said := self.correction, IntentCorrection):
            return IntentCorrectionWithdrawn(correction=said, vector=self.vector)
        return SkillCorrectionWithdrawn(correction=said, vector=self.vector, encoder=self.encoder)


@dataclass(frozen=True)
class Shelf:
    """The names of its tables and fields are a stored format."""

    catalog: str | None = None
    """None for the intents'."""

    @property
    def index(self) -> str:
        if self.catalog is None:
            return "intent:corrections"
        return f"skills:correction_marks:{self.catalog}"

    @property
    def tables(self) -> list[str]:
        return [self.table(shard) for shard in range(_SHARDS)]

    def table(self, shard: int) -> str:
        if self.catalog is None:
            return f"intent:corrections:{shard}"
        return f"skills:corrections:{shard:02x}:{self.catalog}"

    async def marks(self, counters: Counters) -> Counter[int]:
        """For each shard, a number that changes whenever the shard does. It starts at 0."""
        marks: Counter[int] = Counter()
        for field, mark in (await counters.read(self.index)).items():
            marks[int(field.split()[0], 10 if self.catalog is None else 16)] += mark
        return marks

    async def read(self, counters: Counters, shards: Sequence[int]) -> list[list[Stored]]:
        shape: Any = (
            tuple[SkillCorrection, bytes, str] if self.catalog else tuple[IntentCorrection, bytes]
        )
        tables = await counters.read_many([self.table(shard) for shard in shards])
        return [[Stored(*msgpack.decode(field, type=shape)) for field in +each] for each in tables]

    async def read_all(self, counters: Counters) -> list[Stored]:
        shards = await self.read(counters, list(await self.marks(counters)))
        return [each for shard in shards for each in shard]


def unknown_correction() -> NotFound:
    return NotFound("no correction has that id; `turnstream feedback list` shows them")


def shard_of(correction_id: str) -> int:
    return crc32(correction_id.encode()) % _SHARDS


def counts(record: Corrected | Withdrawn) -> Iterator[Count]:
    stored, by = Stored.of(record), 1 if isinstance(record, Corrected) else -1
    shelf, shard = Shelf(record.correction.catalog), shard_of(record.correction.id)
    field = msgpack.encode(stored if shelf.catalog else stored[:2])
    if shelf.catalog:
        mark = Count(shelf.index, f"{shard:02x}", by * (1 + crc32(field) % 2**20))
    else:
        mark = Count(shelf.index, f"{shard} checksum", by * (crc32(field) >> 4))
        yield Count(shelf.index, f"{shard} size", by)
    yield from owned(record.user_id, Count(shelf.table(shard), field, by), mark)
