"""What the commit needs to know of a session's summary, whose contents are not its business."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from msgspec import Struct

from turnstream.contract.log import Record
from turnstream.log.service import Count

Marked = Sequence[tuple[Record, Any]]
"""One event's records, each with what its spec's `marks` gave."""


class Revision(Struct, frozen=True):
    """A new summary, and all that must change together with it."""

    summary: bytes
    time: int
    """When the session was last active."""
    unindex: Sequence[bytes]
    index: Sequence[bytes]
    counts: Sequence[Count]
    notices: Mapping[int, tuple[str, bytes]]
    """By an event's place: one more field, as JSON, for its last record in the feed."""
    news: Mapping[str, int]
    """For `Summariser.committed`."""


class Summariser(Protocol):
    signature: str
    """Differs between processes that would summarise the same records differently."""

    async def prepare(self) -> None:
        """Called before each batch of revisions."""

    def revise(self, session_id: str, summary: bytes, events: Sequence[Marked]) -> Revision:
        """Pure. `summary` is empty for a new session."""

    def committed(self, revision: Revision) -> None: ...
