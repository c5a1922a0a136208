"""What a summary keeps of each record, so that records may arrive in any order."""

from msgspec import Struct

from turnstream.insight.marks import Part

Source = tuple[int | str | None, str | None]
"""A record's turn and its event id."""


class Note(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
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
