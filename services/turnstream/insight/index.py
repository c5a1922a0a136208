"""A session's entries in its partition's index. Each is a label, a rank and the session's id."""

from turnstream.insight.days import day_of
from turnstream.insight.summary import NO_INTENT, Summary

TROUBLED, PUSHBACK = "troubled", "pushback"
SEVERAL_DAYS = "several days"
"""Of the sessions that were last active after a period, only these can have counted in it."""
BY_TROUBLE, BY_ID = "by trouble", "by id"
"""Every session has these two. Under any other label, its rank is when it was last active."""
RANK_DIGITS = 14
TOP_RANK = 10**RANK_DIGITS - 1
_MINUTES = 10**9


def member(label: str, rank: int, session_id: bytes = b"") -> bytes:
    """No UTF-8 text holds the byte after the label, so one label is never the start of another."""
    return b"%s\xff%014d%s" % (label.encode(), rank, session_id)


def place_of(entry: bytes) -> tuple[int, bytes]:
    """Its rank, and the session's id."""
    rest = entry.partition(b"\xff")[2]
    return int(rest[:RANK_DIGITS]), rest[RANK_DIGITS:]


def trouble_rank(score: float, time: int = 0) -> int:
    return round(score * 10_000) * _MINUTES + time // 60_000


def labels_of(summary: Summary) -> set[str]:
    reasons = (f"reason:{reason}" for reason in summary.trouble.view().reasons)
    days = {day_of(time, summary.zone) for time in (summary.began or summary.time, summary.time)}
    derived = {
        TROUBLED: summary.trouble.troubled,
        PUSHBACK: summary.counts.pushback,
        NO_INTENT: summary.counts.without_intent,
        SEVERAL_DAYS: len(days) > 1,
    }
    return {*summary.labels, *reasons, *(label for label, holds in derived.items() if holds)}


def members(summary: Summary, session_id: str) -> set[bytes]:
    if not summary.time:
        return set()
    name, rank = session_id.encode(), trouble_rank(summary.trouble.view().score, summary.time)
    by_time = (member(label, summary.time, name) for label in labels_of(summary))
    return {*by_time, member(BY_TROUBLE, rank, name), member(BY_ID, 0, name)}
