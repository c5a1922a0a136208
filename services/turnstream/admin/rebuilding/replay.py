"""Deriving from a stream's records all that commits derived: states, summary, heads and counts."""

from typing import Any

import msgspec
from msgspec.structs import replace

from turnstream.admin.stored import Base, Stored, common_fields, readable_summary, service_of
from turnstream.contract.codec import encode
from turnstream.contract.log import Record
from turnstream.insight import counting, summary
from turnstream.insight.days import UTC, start_of
from turnstream.insight.summary import Summary
from turnstream.log.commit import DAY_MS
from turnstream.log.forgotten import Move, still_counted
from turnstream.log.projections import decoded_state
from turnstream.log.service import Count, Spec, Tally, tally_of, time_of_record
from turnstream.log.streams import FORKED, Entry, time_of

COUNTS = b"counts"
"""The field in which a record of an added service carries its counts."""


class Replay:
    def __init__(self, stored: Stored, base: Base | None = None, zone: str = "") -> None:
        """By default it starts from the stream's own base, and keeps the session's time zone."""
        self._log, self._stored, self._tally = stored.log, stored, Tally()
        self._specs = {spec.name: spec for spec in stored.log.specs}
        self.base = base = base or stored.base
        self._moves: list[Move] = [(base.cut, *count) for count in base.counts]
        self.states: dict[str, Any] = {}
        zone = zone or readable_summary(stored.summary).zone or stored.zone
        self._summary = replace(_base_summary(base), zone=zone)
        self.oldest: int | None = None
        """The earliest `age_from` of the records."""
        self.heads = {name.encode(): base.cut + b" 0 0" for name in base.states}
        self.length, self.last_id = 0, b""
        self.unread = base.states.keys() - self._specs.keys()
        """Services with records that this process cannot fold."""
        self.complete = True
        """False once a record could neither be read, nor told its own counts."""

    @property
    def summary(self) -> Summary:
        return self._summary.recounted()

    def read(self, entry: Entry) -> Record | None:
        spec = self._specs.get(service_of(entry))
        try:
            return spec.read_record(entry[1].get(b"data", b"")) if spec else None
        except msgspec.DecodeError:
            return None

    def state(self, spec: Spec) -> Any:
        if spec.name not in self.states:
            fold = spec.fold_for(self._stored.stream.kind)
            saved = decoded_state(fold, self.base.states.get(spec.name))
            self.states[spec.name] = fold.initial if saved is None else saved
        return self.states[spec.name]

    def add(self, entry: Entry, *, counted: bool = True) -> None:
        entry_id, fields = entry
        service, marks, forked_at = service_of(entry), None, int(fields.get(FORKED, 0))
        counts = msgspec.msgpack.decode(fields[COUNTS]) if COUNTS in fields else None
        if record := self.read(entry):
            spec = self._specs[service]
            state = spec.fold_for(self._stored.stream.kind).step(self.state(spec), record)
            self.states[spec.name] = state
            marks = spec.marks(record, state)
            counts = spec.counts(record) if counts is None else counts
        else:
            record = common_fields(entry)
            self.unread.add(service)
            self.complete &= counts is not None
        moves = self._summarise(record, marks, forked_at)
        if FORKED not in fields:
            moves += counts or ()
        if counted:
            self._moves += ((entry_id, *place, by) for place, by in tally_of(moves).items())
        age = max(time_of_record(record), forked_at)
        self.oldest = min(self.oldest or age, age)
        self.length, self.last_id = self.length + 1, entry_id
        token = fields.get(b"token", b"")
        self.heads[service.encode()] = b"%s %s %d" % (entry_id, token, self.length)

    def _summarise(self, record: Record, marks: Any, forked_at: int) -> list[Count]:
        if self._stored.stream.kind != "session":
            return []
        if forked_at and not self.length and not summary.unpack(self.base.summary).zone:
            # Release 6b29e71 did not mark a fork's base as a copy.
            self._summary = summary.unpack(summary.copied(summary.pack(self._summary)))
        self._summary, settled = counting.fold(
            self._summary, record, marks, self._log.settings, copy=bool(forked_at)
        )
        if forked_at > self._summary.time:
            self._summary = replace(self._summary, time=forked_at)
        return settled

    async def catch_up(self, stored: Stored) -> None:
        async for page in stored.pages(self.last_id):
            for entry in page:
                self.add(entry)
            await self.tally()

    async def tally(self) -> Tally:
        """What the base and the records so far count for, without the summary's share."""
        moves, self._moves = self._moves, []
        if self._stored.forgetting:
            moves = await still_counted(self._log.store, self._stored.keys, moves)
        for _, table, field, by in moves:
            self._tally[table, field] += by
        return self._tally

    def as_base(self, tally: Tally) -> Base:
        old = self.base
        states = old.states | {name: encode(state) for name, state in self.states.items()}
        counts = [(table, field, by) for (table, field), by in tally.items() if by]
        first = old.first or self._stored.first_page[0][0]
        return Base(self.last_id or old.cut, states, summary.pack(self.summary), counts, first)


def _base_summary(base: Base) -> Summary:
    """Release 6b29e71 did not note when a session began, but what it kept comes close."""
    kept = summary.unpack(base.summary)
    if kept.zone or not kept.began:
        return kept
    days = {counting.day_of_table(table) for table, _, _ in base.counts}
    noons = [start_of(day, UTC) + DAY_MS // 2 for day in days if day is not None]
    return replace(kept, began=min(kept.began, time_of(base.first), *noons))
