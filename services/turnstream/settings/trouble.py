"""How much each sign adds to a session's trouble, and how the report shows sessions."""

from dataclasses import dataclass
from typing import Annotated
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from msgspec import Meta

from turnstream.contract.errors import InvalidInput
from turnstream.settings.core import Share

SessionUrl = Annotated[
    str,
    Meta(
        pattern=r"^https?://[^/?#\s{]+[/?#]\S*\{session_id\}\S*\Z",
        description="an address with {session_id} in it, such as https://example.com/{session_id}",
    ),
]


@dataclass(frozen=True, kw_only=True)
class TroubleSettings:
    trouble_wants_human: Share = 0.8
    trouble_giving_up: Share = 0.7
    trouble_complaint: Share = 0.35
    trouble_correction: Share = 0.35
    trouble_anger: Share = 0.3
    trouble_repeated_apologies: Share = 0.35
    trouble_failed_use: Share = 0.22
    trouble_repeated_calls: Share = 0.15
    trouble_unrecovered_errors: Share = 0.06
    trouble_interruptions: Share = 0.08
    trouble_fade: Share = 0.95

    timezone: str | None = None
    session_url: SessionUrl | None = None

    def __post_init__(self) -> None:
        try:
            if self.timezone is not None:
                ZoneInfo(self.timezone)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise InvalidInput(
                "`timezone` must be an IANA name, such as Asia/Shanghai", code="invalid_setting"
            ) from None
