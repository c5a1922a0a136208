"""What leaves for other systems, and how their receivers are doing."""

from msgspec import Struct

RELAY = "relay"
"""The relay's name among the workers."""
SESSION_TROUBLED = "session_troubled"


class ReceiverStatus(Struct, frozen=True):
    """A webhook or the OTLP endpoint. Its name holds no secret, and no path of its URL."""

    name: str
    behind_seconds: float
    """The age of the oldest entry of the feed that it has not taken."""
    problem: str | None = None
    """Why nothing is being delivered now, in one line."""
