"""What lists and reports know of a session: one small value, folded from every service's records.

The commit swaps it together with the session's share of the report and its place in the index,
so those three always agree. Everything here is pure.
"""

from collections import Counter
from collections.abc import Iterable
from zlib import crc32

import msgspec
from msgspec import Struct

from turnstream.contract.log import Record
from turnstream.insight import trouble
from turnstream.insight.trouble import TroubleState
from turnstream.log.service import Count, Marks
from turnstream.settings import Settings

DAY_MS = 24 * 3600 * 1000
REPORT_TABLES = "report:"
ALL, TURNS = "sessions", "turns"
CHECKSUM = "checksum"
"""A field of the report that changes whenever its table's counts of sessions do."""
TROUBLED = "troubled"
"""A label of the index, and the start of a report's field that counts troubled sessions."""
MOST_LABELS = {"user": 200, "agent": 10, "tag": 50, "intent": 50, "skill": 100}
_REPORTED = ("agent:", "intent:", "skill:")


class Summary(Struct, frozen=True, array_like=True, omit_defaults=True):
    time: int = 0
    """When the session was last active."""
    labels: tuple[str, ...] = ()
    """Each is `<kind>:<name>`, in the order in which they first appeared."""
    facts: dict[str, str] = {}
    trouble: TroubleState = TroubleState()

    def named(self, kind: str) -> list[str]:
        start = f"{kind}:"
        return [label.removeprefix(start) for label in self.labels if label.startswith(start)]

    @property
    def indexed(self) -> tuple[str, ...]:
        return (*self.labels, TROUBLED) if self.trouble.troubled else self.labels


EMPTY = Summary()
pack = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(Summary).decode


def unpack(data: bytes | None) -> Summary:
    return _decode(data) if data else EMPTY


def time_of_record(record: Record) -> int:
    """A host's clock may run ahead, and a record of the first release has no `occurred`."""
    return min(record.occurred or record.time, record.time)


def fold(summary: Summary, record: Record, marks: Marks, settings: Settings) -> Summary:
    labels = summary.labels
    if record.user_id or record.agent_id or record.tags or marks.labels:
        given = [("user", record.user_id), ("agent", record.agent_id)]
        labels = _with(labels, [*given, *(("tag", tag) for tag in record.tags), *marks.labels])
    state = summary.trouble
    return Summary(
        max(summary.time, time_of_record(record)),
        labels,
        {**summary.facts, **marks.facts} if marks.facts else summary.facts,
        trouble.fold(state, record, marks.signs, settings) if marks.signs else state,
    )


def _with(labels: tuple[str, ...], given: Iterable[tuple[str, str | None]]) -> tuple[str, ...]:
    for kind, name in given:
        if name and (label := f"{kind}:{name}") not in labels:
            alike = sum(each.startswith(f"{kind}:") for each in labels)
            labels = (*labels, label) if alike < MOST_LABELS[kind] else labels
    return labels


def report_table(day: int, agent_id: str | None = None) -> str:
    """`day` is counted from 1970, in UTC."""
    return f"{REPORT_TABLES}{day}" if agent_id is None else f"{REPORT_TABLES}{day}:{agent_id}"


def share(summary: Summary) -> list[Count]:
    """What the session adds to the report, for all agents and for each of its own."""
    if not summary.time:
        return []
    fields = [ALL, *(label for label in summary.labels if label.startswith(_REPORTED))]
    if summary.trouble.troubled:
        fields += [f"{TROUBLED} {field}" for field in fields]
    agents = [None, *summary.named("agent")]
    tables = [report_table(summary.time // DAY_MS, agent_id) for agent_id in agents]
    moves = [(field, 1) for field in fields]
    moves.append((CHECKSUM, sum(crc32(field.encode()) >> 8 for field in fields)))
    return [Count(table, field, by) for table in tables for field, by in moves]


def share_moves(before: Summary, after: Summary) -> list[Count]:
    same_day = before.time and before.time // DAY_MS == after.time // DAY_MS
    if same_day and before.indexed == after.indexed:
        return []
    moves = Counter({(table, field): by for table, field, by in share(after)})
    moves.subtract({(table, field): by for table, field, by in share(before)})
    return [Count(table, field, by) for (table, field), by in moves.items() if by]


def index_prefix(label: str) -> bytes:
    """No UTF-8 text holds this byte, so one label is never the start of another."""
    return label.encode() + b"\xff"


def members(summary: Summary, session_id: str) -> list[bytes]:
    """The session's entries in its partition's index, which sorts by label and then by time."""
    place = b"%014d%s" % (summary.time, session_id.encode())
    return [index_prefix(label) + place for label in summary.indexed]
