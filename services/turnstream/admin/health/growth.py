"""How fast Redis's memory grows, from one sample a minute over the last day."""

from statistics import linear_regression
from typing import NamedTuple

import msgspec

from turnstream.log.commit import DAY_MS
from turnstream.log.store import Store
from turnstream.log.streams import time_of

SAMPLES = "memory-samples"
_SAMPLE_MS = 55_000
# Over less, connections and a first sync look like gigabytes a day.
_SHORTEST_SPAN_MS = 3_600_000


class Growth(NamedTuple):
    node: str
    bytes_a_day: float
    span_ms: int
    """How long a time the rate was measured over."""
    room: int | None
    """Bytes left under maxmemory or, with none set, in the machine; None if Redis hides both."""


async def sample_memory(store: Store) -> None:
    now, key = await store.now_ms(), store.keys.shared(SAMPLES)
    if not await store.call("XRANGE", key, now - _SAMPLE_MS, "+", "COUNT", 1):
        facts = await store.server_facts()
        used = msgspec.json.encode({node: facts[node].get("used_memory", 0) for node in facts})
        await store.each([key], "XADD", "MAXLEN", DAY_MS // _SAMPLE_MS, "*", "used", used)


async def read_growth(store: Store) -> list[Growth]:
    """Nothing for a server that has been sampled for less than an hour."""
    now = await store.now_ms()
    entries = await store.call("XRANGE", store.keys.shared(SAMPLES), now - DAY_MS, "+")
    samples = [(time_of(id_), msgspec.json.decode(fields[b"used"])) for id_, fields in entries]
    found = []
    for node, info in (await store.server_facts()).items():
        used = info.get("used_memory", 0)
        points = [(time - now, each[node]) for time, each in samples if node in each]
        if points and (span := -points[0][0]) >= _SHORTEST_SPAN_MS:
            times, sizes = zip(*points, (0, used), strict=True)
            limit = info.get("maxmemory") or info.get("total_system_memory")
            rate = linear_regression(times, sizes).slope * DAY_MS
            found.append(Growth(node, rate, span, max(limit - used, 0) if limit else None))
    return found
