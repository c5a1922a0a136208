"""Suggestions as a model reads them, beside a user's message."""

from collections.abc import Sequence

from turnstream.contract.skills import Capability
from turnstream.skills.catalog.listing import lines

MOST_SUGGESTED = 5
_OPENING = "These may fit this request. If one does, read it with capability_load before you act:"


def render_suggestions(items: Sequence[Capability]) -> str:
    return f"{_OPENING}\n{lines(items)}" if items else ""
