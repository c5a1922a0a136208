"""Settings of how hosts connect."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class HostSettings:
    pass
