"""A mood, drawn in the terminal."""

from rich.text import Text

from turnstream.cli.common import console, counted
from turnstream.contract.emotion import DIMENSIONS, Mood

_COLOURS = ("green", "blue", "red", "yellow", "magenta", "cyan", "white")
_BAR = 24
_LEVELS = "▁▂▃▄▅▆▇█"


def print_mood(title: str, mood: Mood) -> None:
    """A bar for each dimension, and beside it that dimension's score in each recent turn."""
    console.print(f"{title}: {mood.dominant} after {counted(mood.turns, 'turn')}", style="bold")
    for dimension, colour in zip(DIMENSIONS, _COLOURS, strict=True):
        score = mood.scores[dimension]
        filled = round(score * _BAR)
        trend = "".join(_LEVELS[round(point.scores[dimension] * 7)] for point in mood.trend)
        bar = (("█" * filled, colour), ("·" * (_BAR - filled), "dim"))
        console.print(Text.assemble(f"  {dimension:9}", *bar, f" {score:.2f}  ", (trend, colour)))
