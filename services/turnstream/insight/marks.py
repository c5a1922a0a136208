"""What a service tells insight about one of its records, and what a summary keeps of it."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from msgspec import Struct

from turnstream.contract.calls import ToolCounts

Part = Literal["message", "intent", "search", "reply", "work", "rating"]
"""The first three each tell of a user's message, and together make one request."""


class Marks(NamedTuple):
    signs: Mapping[str, float] = {}
    """Reasons for trouble, each with the share of the gap to 1 that it closes.

    A reason that has a `trouble_<reason>` setting gives instead how many times it was seen.
    """
    labels: Sequence[tuple[str, str | None]] = ()
    """Each is a kind, such as `intent` or `skill`, and a name by which the session is found."""
    facts: Mapping[str, str] = {}
    """What the lists show of a session. The latest of each name stands."""
    part: Part = "work"
    tools: Mapping[str, ToolCounts] = {}


Source = tuple[int | str | None, str | None]
"""A record's turn and its event id."""


class Note(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    """What a summary keeps of each record, so that records may arrive in any order."""

    time: int
    part: Part
    turn: int = 0
    """A checksum of the turn's name, which is often long; 0 if it has none."""
    agent: int | None = None
    """This and the other labels are places in the summary's `labels`."""
    tags: tuple[int, ...] = ()
    labels: tuple[int, ...] = ()
    calls: tuple[tuple[int, int, int, int], ...] = ()
    """Each is a tool's label, its calls, its errors and its refusals."""
    signs: dict[str, float] = {}
    source: Source = (None, None)
    """Kept only beside signs."""
    copy: bool = False
    """Its record was counted elsewhere, such as in the parent of a fork."""
