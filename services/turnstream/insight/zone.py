"""The time zone of a namespace, in whose days its new sessions are counted."""

from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from tzlocal import get_localzone_name

from turnstream.insight.days import UTC
from turnstream.log.shared import Values
from turnstream.log.store import Store

KEPT_SECONDS = 1.0
"""How long a worker goes on with the zone that it last read."""
_NAME = "timezone"


async def read_zone(store: Store) -> str:
    """The stored one, or else the one that would be stored."""
    stored = await Values(store).get(_NAME)
    return stored.decode() if stored else await _first(store)


async def settle_zone(store: Store, known: str = "") -> str:
    """For those who count. `known` is what they last read, in case Redis has been emptied."""
    values = Values(store)
    stored = await values.get(_NAME)
    stored = stored or await values.setdefault(_NAME, (known or await _first(store)).encode())
    return stored.decode()


async def change_zone(store: Store, zone: str) -> None:
    await Values(store).set(_NAME, zone.encode())


async def _first(store: Store) -> str:
    """Earlier releases counted in UTC, and stored no zone."""
    for keys in store.partitions:
        if await store.call("EXISTS", keys.sessions) or (
            await store.call("GET", keys.upgraded) == b"1"
        ):
            return UTC
    try:
        return ZoneInfo(store.settings.timezone or get_localzone_name() or UTC).key
    except (ZoneInfoNotFoundError, ValueError):
        return UTC
