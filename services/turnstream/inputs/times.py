"""Times as people type them."""

import re
import time
from datetime import datetime
from zoneinfo import ZoneInfo

from turnstream.contract.errors import InvalidInput

_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}


def parse_time(name: str, text: str, zone: str) -> int:
    """In Unix milliseconds. `zone` is that of a date or time which names none."""
    text = text.strip()
    if ago := re.fullmatch(r"(\d{1,6}(?:\.\d+)?) ?([smhdw])", text):
        return max(int((time.time() - float(ago[1]) * _UNIT_SECONDS[ago[2]]) * 1000), 0)
    # Fewer digits would be a date such as 20261226, or seconds mistaken for milliseconds.
    if re.fullmatch(r"0|[0-9]{12,14}", text):
        return int(text)
    try:
        given = datetime.fromisoformat(text)
        return max(int(given.replace(tzinfo=given.tzinfo or ZoneInfo(zone)).timestamp() * 1000), 0)
    except (ValueError, OverflowError):
        raise InvalidInput(
            f"{name} must be a time ago such as 90m or 7d, a date such as 2026-12-01, "
            "a time such as 2026-12-01T09:30, or Unix milliseconds"
        ) from None
