"""What leaves for other systems, and how their receivers are doing."""

import re
from typing import Any

from msgspec import Struct

RELAY = "relay"
"""The relay's name among the workers."""
SESSION_TROUBLED = "session_troubled"

_MADE_FROM_TEXT = re.compile(r"(^|_)(vector|hash|digest)(s|es)?$")


class ReceiverStatus(Struct, frozen=True):
    """A webhook or the OTLP endpoint. Its name holds no secret, and no path of its URL."""

    name: str
    behind_seconds: float
    """The age of the oldest entry of the feed that it has not taken."""
    problem: str | None = None
    """Why nothing is being delivered now, in one line."""


def shareable(record: dict[str, Any]) -> dict[str, Any]:
    """Without vectors and hashes, from which a short text could be guessed."""
    return {name: value for name, value in record.items() if not _MADE_FROM_TEXT.search(name)}
