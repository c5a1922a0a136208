"""How much each sign adds to a session's trouble."""

from dataclasses import dataclass

from turnstream.settings.core import Share


@dataclass(frozen=True, kw_only=True)
class TroubleSettings:
    trouble_wants_human: Share = 0.8
    trouble_giving_up: Share = 0.7
    trouble_complaint: Share = 0.35
    trouble_correction: Share = 0.25
    trouble_anger: Share = 0.25
    trouble_repeated_apologies: Share = 0.35
    trouble_failed_use: Share = 0.22
    trouble_fade: Share = 0.85
