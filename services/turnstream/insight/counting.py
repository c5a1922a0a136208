"""A session's share of the report: the one definition of what is counted where. Pure.

Each day has a table for all agents and one for each. A field is `<measure> <label>`, or a bare
label for its number of sessions.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from zlib import crc32

from msgspec.structs import replace

from turnstream.contract.log import Record
from turnstream.contract.trouble import MAX_REPORT_DAYS
from turnstream.insight import summary as summaries
from turnstream.insight.days import UTC, day_of
from turnstream.insight.marks import Marks, Note
from turnstream.insight.requests import Request, clean_cut
from turnstream.insight.summary import NO_INTENT, Summary
from turnstream.log.service import Count
from turnstream.settings import Settings

REPORT_TABLES = "report:"
ALL, TURNS = "sessions", "turns"
"""`ALL` is the label that everything has."""
CHECKSUM = "checksum"
"""A field that changes whenever the rest of its table does."""
ROWS = ("agent:", "intent:", "reason:", "skill:", "tag:", "tool:")
"""How the labels start that have a row in the report."""

Share = Counter[tuple[int, str | None, str]]
"""By day, agent's label (None for all agents) and field."""


def report_table(day: int, agent_id: str | None = None) -> str:
    return f"{REPORT_TABLES}{day}" if agent_id is None else f"{REPORT_TABLES}{day}:{agent_id}"


def day_of_table(table: str) -> int | None:
    """None for a table that is not the report's."""
    return int(table.split(":")[1]) if table.startswith(REPORT_TABLES) else None


def expired(table: str, now_ms: int) -> bool:
    """Whether it is a day of the report that retention no longer keeps."""
    day = day_of_table(table)
    return day is not None and day < day_of(now_ms, UTC) - MAX_REPORT_DAYS


def fold(
    summary: Summary, record: Record, marks: Marks | None, settings: Settings, *, copy: bool = False
) -> tuple[Summary, list[Count]]:
    """Also returns what stays counted although the summary no longer has room for it."""
    summary = summaries.fold(summary, record, marks, settings, copy=copy)
    if len(summary.notes) <= summaries.MOST_NOTES:
        return summary, []
    before, after = summaries.without_oldest_notes(summary, settings)
    return after, share_moves(after, before)


def share(summary: Summary) -> list[Count]:
    return _counts(share_by_day(summary))


def share_moves(before: Summary, after: Summary) -> list[Count]:
    """`share(after)` less `share(before)`."""
    moves = share_by_day(after)
    moves.subtract(share_by_day(before))
    return _counts(moves)


def advanced(before: Summary, after: Summary) -> tuple[Summary, list[Count]]:
    """`after.recounted()` and the `share_moves`, where `after` was folded from `before`.

    It looks only at what the new records can have changed.
    """
    if before.notes is after.notes and _standing(before) == _standing(after):
        return after, []
    start = _shared_start(before.notes, after.notes)
    old, new = _changed_requests(before, after, start)
    counts = before.counts.moved(old, new)
    after = replace(after, counts=counts) if before.settled == after.settled else after.recounted()
    moves = _activity(after, after.notes[start:], new)
    moves.subtract(_activity(before, before.notes[start:], old))
    if _standing(before) != _standing(after):
        moves.update(_session(after))
        moves.subtract(_session(before))
    return after, _counts(moves)


def _changed_requests(
    before: Summary, after: Summary, start: int
) -> tuple[list[Request], list[Request]]:
    alike = before.settled == after.settled and before.facts.keys() == after.facts.keys()
    cut = clean_cut(after.notes, start) if alike else 0
    old, new = before.requests(cut), after.requests(cut)
    # Unless the first stays as it is and can take the blame, that may pass to one before the cut.
    if cut and not (old and new and old[0].asked == new[0].asked and not old[0].only_thanks):
        old, new = before.requests(), after.requests()
    same = _shared_start(old, new)
    return old[same:], new[same:]


def share_by_day(summary: Summary) -> Share:
    return _activity(summary, summary.notes, summary.requests()) + _session(summary)


def _standing(summary: Summary) -> tuple[object, ...]:
    """All that `_session` depends on."""
    state, day = summary.trouble, summary.began and (day_of(summary.began, summary.zone),)
    trouble = None if state.inherited else (state.troubled, state.view().reasons)
    return day, summary.labels, summary.counts.without_intent > 0, trouble


def _session(summary: Summary) -> Share:
    if not summary.began:
        return Share()
    labels = {ALL, *(label for label in summary.labels if label.startswith(ROWS))}
    if summary.counts.without_intent:
        labels.add(NO_INTENT)
    if not (state := summary.trouble).inherited:
        labels.update(f"reason:{reason}" for reason in state.view().reasons)
    fields = [*labels]
    if state.troubled and not state.inherited:
        fields += (f"troubled {label}" for label in labels)
    day = day_of(summary.began, summary.zone)
    agents = [None, *(label for label in labels if label.startswith("agent:"))]
    return Share((day, agent, field) for agent in agents for field in fields)


def _activity(summary: Summary, notes: Iterable[Note], requests: Iterable[Request]) -> Share:
    counted, labels = Share(), summary.labels

    def add(time: int, agent: int | None, fields: list[tuple[str, int]]) -> None:
        day = day_of(time, summary.zone)
        for table in (None,) if agent is None else (None, labels[agent]):
            for field, by in fields:
                counted[day, table, field] += by

    for note in notes:
        if note.part in ("message", "reply") and not note.copy:
            add(note.time, note.agent, [(TURNS, 1)])
            for tool, *counts in note.calls:
                fields = (f"{each} {labels[tool]}" for each in ("calls", "errors", "rejected"))
                add(note.time, note.agent, list(zip(fields, counts, strict=True)))
    for request in requests:
        agent = request.agent
        named = [labels[place] for place in (*request.labels, agent) if place is not None]
        blamed = [ALL, *(label for label in named if label.startswith(ROWS))]
        blamed += [NO_INTENT] * request.lacks_intent
        measures = ("requests", "pushback") if request.pushback else ("requests",)
        add(request.time, agent, [(f"{each} {label}", 1) for each in measures for label in blamed])
    return counted


def _counts(moves: Share) -> list[Count]:
    counts, checksums = [], Counter[str]()
    for (day, agent, field), by in moves.items():
        if by:
            table = report_table(day, agent and agent.removeprefix("agent:"))
            counts.append(Count(table, field, by))
            checksums[table] += by * (crc32(field.encode()) >> 8)
    return counts + [Count(table, CHECKSUM, by) for table, by in checksums.items() if by]


def _shared_start(old: Sequence[object], new: Sequence[object]) -> int:
    pairs = enumerate(zip(old, new, strict=False))
    return next((n for n, (a, b) in pairs if a is not b and a != b), min(len(old), len(new)))
