"""How fast Redis's memory grows, from one sample a minute over the last day."""

from statistics import linear_regression

import msgspec

from turnstream.admin.health.findings import MEMORY_ADVICE, Finding, Info, Level
from turnstream.log.commit import DAY_MS
from turnstream.log.store import Store
from turnstream.log.streams import time_of

SAMPLES = "memory-samples"
_FEW_DAYS = 14
_SAMPLE_MS = 55_000
# Over less, connections and a first sync look like gigabytes a day.
_SHORTEST_SPAN_MS = 3_600_000


async def sample_memory(store: Store) -> None:
    now, key = await store.now_ms(), store.keys.shared(SAMPLES)
    if not await store.call("XRANGE", key, now - _SAMPLE_MS, "+", "COUNT", 1):
        facts = await store.server_facts()
        used = msgspec.json.encode({node: facts[node].get("used_memory", 0) for node in facts})
        await store.each([key], "XADD", "MAXLEN", DAY_MS // _SAMPLE_MS, "*", "used", used)


async def days_left(store: Store) -> list[Finding]:
    now, servers = await store.now_ms(), await store.server_facts()
    entries = await store.call("XRANGE", store.keys.shared(SAMPLES), now - DAY_MS, "+")
    samples = [(time_of(id_), msgspec.json.decode(fields[b"used"])) for id_, fields in entries]
    found = []
    for node, info in servers.items():
        points = [(time - now, each[node]) for time, each in samples if node in each]
        if points and -points[0][0] >= _SHORTEST_SPAN_MS:
            found.append(_forecast(node if len(servers) > 1 else "Redis", info, points))
    unknown = "not known until workers have sampled Redis's memory for an hour"
    return [Finding("days left", *each) for each in found or [("ok", unknown)]]


def _forecast(who: str, info: Info, points: list[tuple[int, int]]) -> tuple[Level, str]:
    """Each point is a time in milliseconds from now, and the bytes that were used then."""
    used = info.get("used_memory", 0)
    rate = linear_regression(*zip(*points, (0, used), strict=True)).slope * DAY_MS
    measured = f"over the last {-points[0][0] / 60_000:,.0f} minutes"
    if rate <= 0:
        return "ok", f"no end in sight: {who} did not grow {measured}"
    grew = f"{who} grew by {rate / 1e6:,.1f} MB a day {measured}"
    if not (limit := info.get("maxmemory") or info.get("total_system_memory")):
        return "ok", f"{grew}; compare that with your plan's limit"
    if (days := max(limit - used, 0) / rate) < _FEW_DAYS:
        return "warning", f"{days:.1f} days remain at the present rate: {grew}; {MEMORY_ADVICE}"
    return "ok", f"{days:,.0f} days remain at the present rate: {grew}"
