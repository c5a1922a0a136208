"""What lists and reports know of a session: one value, folded from every service's records.

The commit swaps it together with the session's share of the report and its place in the index,
so those three always agree. Everything here is pure.
"""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from functools import reduce
from operator import attrgetter
from typing import NamedTuple
from zlib import crc32

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from turnstream.contract.calls import OTHER_TOOLS
from turnstream.contract.log import Record
from turnstream.insight import trouble
from turnstream.insight.marks import Marks, Note
from turnstream.insight.requests import Request, requests_in
from turnstream.insight.trouble import TroubleState
from turnstream.log.service import time_of_record
from turnstream.settings import Settings

MOST_NOTES = 2000
"""Each commit reads and writes them all. Past this, the oldest quarter is settled."""
MOST_LABELS = {"user": 200, "agent": 10, "tag": 50, "intent": 100, "skill": 200, "tool": 100}
_MOST_OF_ANOTHER_KIND = 10
MORE_USERS = "user:"
"""The label of a session that has more users than it has room for."""
NO_INTENT = "intent:"


class RequestCounts(NamedTuple):
    requests: int = 0
    pushback: int = 0
    without_intent: int = 0

    def moved(self, gone: Sequence[Request], new: Sequence[Request]) -> "RequestCounts":
        signed = [*((-1, request) for request in gone), *((1, request) for request in new)]
        return RequestCounts(
            self.requests + len(new) - len(gone),
            self.pushback + sum(by * request.pushback for by, request in signed),
            self.without_intent + sum(by * request.lacks_intent for by, request in signed),
        )


class Settled(Struct, frozen=True, array_like=True, omit_defaults=True):
    """What is left of the notes that a summary had no room for."""

    trouble: TroubleState = TroubleState()
    time: int = 0
    counts: RequestCounts = RequestCounts()


class Summary(Struct, frozen=True, array_like=True, omit_defaults=True):
    """Release 6b29e71 stored the first four fields, so add fields only at the end."""

    time: int = 0
    """When the session was last active."""
    labels: tuple[str, ...] = ()
    """Each is `<kind>:<name>`, in the order in which they first appeared."""
    facts: dict[str, str] = {}
    trouble: TroubleState = TroubleState()
    began: int | None = None
    """It is 0 while every record is a copy, and null only as that release stored it."""
    zone: str = ""
    """Whose days it is counted in. It is empty, and UTC, until that release's is folded anew."""
    notes: tuple[Note, ...] = ()
    """By time, and then by arrival."""
    settled: Settled = Settled()
    counts: RequestCounts = RequestCounts()
    """Of all its requests. `fold` leaves them behind, since they are best counted once a batch."""

    def named(self, kind: str) -> list[str]:
        start = f"{kind}:"
        names = (label.removeprefix(start) for label in self.labels if label.startswith(start))
        return list(filter(None, names))

    def requests(self, start: int = 0) -> list[Request]:
        found = requests_in(self.notes[start:])
        if self.settled.time and "user" in self.facts:
            # The rest of such a request was settled without it, or will be, and counts there.
            return [r for r in found if "message" in r.asked or r.time > self.settled.time]
        return found

    def recounted(self) -> "Summary":
        return replace(self, counts=self.settled.counts.moved((), self.requests()))


EMPTY = Summary(began=0)
pack = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(Summary).decode


def unpack(data: bytes | None) -> Summary:
    summary = _decode(data) if data else EMPTY
    if summary.began is not None:
        return summary
    # That release took thanks for praise, and kept no notes.
    state = replace(summary.trouble, praised=False)
    return replace(summary, trouble=state, began=summary.time, settled=Settled(state))


def copied(packed: bytes) -> bytes:
    """The same summary, for a stream whose records were counted elsewhere."""
    if not packed:
        return packed
    summary = unpack(packed)
    notes = tuple(replace(note, copy=True) for note in summary.notes)
    settled = Settled(replace(summary.settled.trouble, inherited=True))
    state = replace(summary.trouble, inherited=True)
    return pack(replace(summary, trouble=state, began=0, notes=notes, settled=settled).recounted())


def fold(
    summary: Summary, record: Record, marks: Marks | None, settings: Settings, *, copy: bool = False
) -> Summary:
    time = time_of_record(record)
    began = summary.began if copy else min(summary.began or time, time)
    summary = replace(summary, time=max(summary.time, time), began=began)
    if marks is None and not (record.user_id or record.agent_id or record.tags):
        return summary
    labels = _Labels(summary.labels)
    labels.place("user", record.user_id)
    agent = labels.place("agent", record.agent_id)
    tags = labels.places([("tag", tag) for tag in record.tags])
    if marks is None:
        return replace(summary, labels=labels.all)
    summary = _with_note(summary, _note(record, marks, labels, agent, tags, copy), settings)
    return replace(summary, labels=labels.all, facts={**summary.facts, **marks.facts})


def without_oldest_notes(summary: Summary, settings: Settings) -> tuple[Summary, Summary]:
    """The summary just before and just after they are settled."""
    old, kept = summary.notes[: MOST_NOTES // 4], summary.notes[MOST_NOTES // 4 :]
    settled = replace(summary.settled, time=max(summary.settled.time, old[-1].time))
    before = replace(summary, settled=settled)
    after = replace(before, notes=kept)
    state = _trouble_after(settled.trouble, old, settings)
    counts = settled.counts.moved(after.requests(), before.requests())
    return before, replace(after, settled=Settled(state, settled.time, counts))


class _Labels:
    def __init__(self, labels: tuple[str, ...]) -> None:
        self.all = labels

    def place(self, kind: str, name: str | None) -> int | None:
        """It is added if it is new. None if there is no room for it."""
        if not name:
            return None
        if (label := f"{kind}:{name}") not in self.all:
            alike = sum(each.startswith(f"{kind}:") for each in self.all)
            if alike >= MOST_LABELS.get(kind, _MOST_OF_ANOTHER_KIND):
                label = {"user": MORE_USERS, "tool": f"tool:{OTHER_TOOLS}"}.get(kind, "")
            if label and label not in self.all:
                self.all += (label,)
        return self.all.index(label) if label else None

    def places(self, named: Iterable[tuple[str, str | None]]) -> tuple[int, ...]:
        found = (self.place(kind, name) for kind, name in named)
        return tuple(place for place in found if place is not None)


def _note(
    record: Record,
    marks: Marks,
    labels: _Labels,
    agent: int | None,
    tags: tuple[int, ...],
    copy: bool,
) -> Note:
    tools = labels.places([("tool", tool) for tool in marks.tools])
    counts = ((each.calls, each.errors, each.rejected) for each in marks.tools.values())
    return Note(
        time_of_record(record),
        marks.part,
        0 if record.turn is None else crc32(str(record.turn).encode()) or 1,
        agent,
        tags,
        (*labels.places(marks.labels), *tools),
        tuple((tool, *each) for tool, each in zip(tools, counts, strict=True)),
        {sign: float(strength) for sign, strength in marks.signs.items()},
        (record.turn, record.event_id) if marks.signs else (None, None),
        copy,
    )


def _with_note(summary: Summary, note: Note, settings: Settings) -> Summary:
    place = bisect_right(summary.notes, note.time, key=attrgetter("time"))
    later, state = summary.notes[place:], summary.trouble
    notes = (*summary.notes[:place], note, *later)
    if trouble.bears_on_trouble(note):
        if any(map(trouble.bears_on_trouble, later)):
            state = _trouble_after(summary.settled.trouble, notes, settings)
        else:
            state = trouble.fold(state, note, settings)
    return replace(summary, notes=notes, trouble=state)


def _trouble_after(
    state: TroubleState, notes: tuple[Note, ...], settings: Settings
) -> TroubleState:
    bearing = filter(trouble.bears_on_trouble, notes)
    return reduce(lambda so_far, note: trouble.fold(so_far, note, settings), bearing, state)
