"""Settings of the intent service."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class IntentSettings:
    pass
