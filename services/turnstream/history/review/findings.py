"""The three things that a reader should know first. Pure."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from turnstream.contract.trouble import Report
from turnstream.emotion.scoring.language import language_of
from turnstream.history.review.tables import breakdowns, failing_tools
from turnstream.history.review.themes import Theme, Themes
from turnstream.history.review.transcript import clipped
from turnstream.history.review.words import Words
from turnstream.insight.chance import difference

# Fewer can be a coincidence, and do not deserve the top of the page.
_ENOUGH = 3
_QUOTED = 140


class Finding(NamedTuple):
    says: str
    section: str
    """Where the page has the evidence."""


def main_findings(report: Report, themes: Themes, words: Words) -> list[Finding]:
    if not report.totals.requests:
        return []
    return list(islice(_findings(report, themes, words), 3))


def _findings(report: Report, themes: Themes, words: Words) -> Iterator[Finding]:
    """Those that say what to change come before those that only describe."""
    totals = report.totals
    if totals.differs:
        says = words("found_change", before=report.previous.rate, rate=totals.rate)
        yield Finding(says, "over_time")
    worse = _worse_rows(report, words)
    yield from worse[:1]
    yield from _theme(themes.corrections, "corrections", words)
    yield from _failing_tool(report, words)
    yield from _theme(themes.uncovered, "uncovered", words)
    yield from worse[1:]
    if totals.troubled and report.reasons:
        reason = words.reason(report.reasons[0].reason)
        counts = {"troubled": totals.troubled, "sessions": totals.sessions}
        yield Finding(words("found_troubled", reason=reason, **counts), "worst")
    counts = {"pushback": totals.pushback, "requests": totals.requests}
    yield Finding(words("found_total", rate=totals.rate, **counts), "over_time")
    if not totals.troubled:
        yield Finding(words("found_calm", sessions=totals.sessions), "worst")
    if not worse:
        yield Finding(words("found_even"), "where")


def _worse_rows(report: Report, words: Words) -> list[Finding]:
    """The worst row of each table, by the pushback that it would lose if it were like the rest."""
    found = []
    for kind, rows in breakdowns(report).items():
        worse = [row for row in rows if row.name and row.figures.differs == "higher"]
        # Calling a tool goes with any real work, so its pushback alone says little.
        if kind == "tool" or not worse or worse[0].figures.pushback < _ENOUGH:
            continue
        name, row = worse[0]
        # A complaint has no intent, so intents are compared only with each other.
        whole = report.intents if kind == "intent" else [report.totals]
        pushback, requests = sum(w.pushback for w in whole), sum(w.requests for w in whole)
        others = (pushback - row.pushback) / max(requests - row.requests, 1)
        counts = {"pushback": row.pushback, "requests": row.requests, "rate": row.rate}
        says = words("found_row", kind=words(kind), name=name, others=others, **counts)
        found.append((row.pushback - others * row.requests, Finding(says, "where")))
    return [finding for _, finding in sorted(found, reverse=True)]


def _failing_tool(report: Report, words: Words) -> Iterator[Finding]:
    errors, calls = sum(row.errors for row in report.tools), sum(row.calls for row in report.tools)
    for row in failing_tools(report)[:1]:
        others = errors - row.errors, calls - row.calls
        if row.errors >= _ENOUGH and difference(row.errors, row.calls, *others) == "higher":
            counts = {"errors": row.errors, "calls": row.calls, "rate": row.errors / row.calls}
            says = words("found_tool", tool=row.tool, others=others[0] / others[1], **counts)
            yield Finding(says, "failing_tools")


def _theme(themes: Sequence[Theme], section: str, words: Words) -> Iterator[Finding]:
    if themes and themes[0].sessions >= _ENOUGH:
        texts = [" ".join(each.text.split()) for each in themes[0].quotes]
        readable = [text for text in texts if language_of(text) == words.language]
        quote = clipped((readable or texts)[0], _QUOTED)
        yield Finding(words(f"found_{section}", sessions=themes[0].sessions, quote=quote), section)
