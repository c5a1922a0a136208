"""What a service tells insight about one of its records."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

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
