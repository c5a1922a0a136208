"""Days in a time zone, numbered from 1970, and periods of them."""

from datetime import date, datetime, time, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

from turnstream.contract.errors import InvalidInput
from turnstream.contract.trouble import MAX_PERIOD_DAYS, MAX_REPORT_DAYS

UTC = "UTC"
_FIRST, _LAST = date(1970, 1, 1), date(2286, 1, 1)
_DEFAULT_DAYS = 7
# Every zone's midnight falls on a quarter of an hour.
_QUARTER_SECONDS = 900


def day_of(ms: int, zone: str) -> int:
    return _day_of_quarter(ms // (_QUARTER_SECONDS * 1000), zone)


@lru_cache(4096)
def _day_of_quarter(quarter: int, zone: str) -> int:
    local = datetime.fromtimestamp(quarter * _QUARTER_SECONDS, ZoneInfo(zone or UTC))
    return (local.date() - _FIRST).days


def date_of(day: int) -> date:
    return _FIRST + timedelta(day)


def start_of(day: int, zone: str) -> int:
    return max(int(datetime.combine(date_of(day), time(), ZoneInfo(zone)).timestamp()) * 1000, 0)


def period_of(days: int | None, since: str | None, until: str | None, today: int) -> range:
    """Any two of its length and its ends fix it. By default it is the week that ends today."""
    if days is not None and not 1 <= days <= MAX_REPORT_DAYS:
        raise InvalidInput(f"`days` must be from 1 to {MAX_REPORT_DAYS}")
    if days and since and until:
        raise InvalidInput("give two of `days`, `since` and `until` at most")
    stop = _day("until", until) if until else today + 1
    start = _day("since", since) if since else stop - (days or _DEFAULT_DAYS)
    period = range(start, start + days if days else stop)
    if not period:
        end = "`until`, which is not included" if until else "tomorrow"
        raise InvalidInput(f"`since` must be before {end}")
    if len(period) > MAX_PERIOD_DAYS:
        raise InvalidInput(f"`since` and `until` may be {MAX_PERIOD_DAYS:,} days apart at most")
    return period


def parse_period(text: str) -> range:
    since, _, until = text.partition("/")
    if not (since and until):
        raise InvalidInput("`period` must be two dates, such as 2026-12-01/2026-12-08")
    return period_of(None, since, until, 0)


def _day(name: str, text: str) -> int:
    try:
        if _FIRST <= (given := date.fromisoformat(text.strip())) < _LAST:
            return (given - _FIRST).days
    except ValueError:
        pass
    raise InvalidInput(f"`{name}` must be a date from 1970 on, such as 2026-12-01")
