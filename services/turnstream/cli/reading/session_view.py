"""One session, drawn in the terminal: what went wrong comes first."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from rich.text import Text

from turnstream.cli.common import console, counted, plain, print_table
from turnstream.contract.codec import encode
from turnstream.contract.emotion import DIMENSIONS, Mood
from turnstream.contract.session import SessionView
from turnstream.contract.trouble import TROUBLED

_COLOURS = ("green", "blue", "red", "yellow", "magenta", "cyan", "white")
_BAR = 24
_LEVELS = "▁▂▃▄▅▆▇█"
_TOOLS = 10


def trouble_in_words(score: float, reasons: Sequence[str], resolved: bool) -> str:
    words = ", ".join(reason.replace("_", " ") for reason in reasons)
    return f"{score:.2f} {words}{' (resolved)' if resolved else ''}"


def print_verdict(view: SessionView) -> None:
    trouble = view.trouble
    verdict = "troubled" if trouble.score >= TROUBLED else "not troubled"
    if trouble.reasons:
        verdict += f": {trouble_in_words(trouble.score, trouble.reasons, trouble.resolved)}"
        verdict += "" if trouble.turn is None else f"; the worst turn is {trouble.turn}"
    verdict += "; a reviewer dismissed it" * trouble.dismissed
    rated = ", ".join(f"{rating} by the {rater}" for rater, rating in trouble.ratings.items())
    console.print(plain(verdict), style="bold", soft_wrap=True)
    facts = {"rated": rated, "session": view.session_id, "project": view.project}
    for name, value in (facts | {"resume": view.resume, "link": view.url}).items():
        if value:
            console.print(plain(f"{name}: {value}"), soft_wrap=True)


def print_calls(records: list[dict[str, Any]]) -> None:
    tools: dict[str, Counter[str]] = {}
    turns = [record for record in records if record["type"] == "turn_scored"]
    for turn in turns:
        for tool, counts in turn.get("tools", {}).items():
            tools.setdefault(tool, Counter()).update(counts)
    if interruptions := sum(turn.get("interrupted", False) for turn in turns):
        console.print(f"interrupted: {counted(interruptions, 'time')}")
    rows = [(tool, n["calls"], n["errors"], n["rejected"]) for tool, n in tools.items()]
    rows.sort(key=lambda row: (-row[2] - row[3], -row[1]))
    if rows:
        console.print()
        print_table(("tool", "calls", "errors", "refused"), rows[:_TOOLS])
    if rows[_TOOLS:]:
        console.print(f"and {counted(len(rows[_TOOLS:]), 'more tool')}")


def print_projections(view: SessionView) -> None:
    console.print()
    for role, mood in (("assistant", view.emotion), ("user", view.user_emotion)):
        if mood.turns:
            _print_mood(role, mood)
    totals = view.skills.totals
    if totals.searches or totals.loads or totals.uses or totals.failures:
        funnel = f"{totals.searches} searched, {totals.loads} loaded, {totals.uses} used"
        loaded = ", ".join(name for name, item in view.skills.items.items() if item.loads)
        console.print(plain(f"skills: {funnel}" + (f" ({loaded})" if loaded else "")))
    if view.intent.requests:
        recent = ", ".join(each.intent or "none" for each in view.intent.recent)
        console.print(plain(f"intents, latest last: {recent}"))
    for name, state in view.services.items():
        console.print(plain(f"{name}: {encode(state).decode()}"))


def _print_mood(title: str, mood: Mood) -> None:
    """A bar for each dimension, and beside it that dimension's score in each recent turn."""
    console.print(f"{title}: {mood.dominant} after {counted(mood.turns, 'turn')}", style="bold")
    for dimension, colour in zip(DIMENSIONS, _COLOURS, strict=True):
        score = mood.scores[dimension]
        filled = round(score * _BAR)
        trend = "".join(_LEVELS[round(point.scores[dimension] * 7)] for point in mood.trend)
        bar = (("█" * filled, colour), ("·" * (_BAR - filled), "dim"))
        console.print(Text.assemble(f"  {dimension:9}", *bar, f" {score:.2f}  ", (trend, colour)))
