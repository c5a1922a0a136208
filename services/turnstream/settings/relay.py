"""Where the relay delivers the feed."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class RelaySettings:
    pass
