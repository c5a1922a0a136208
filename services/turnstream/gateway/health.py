"""Status, probes and metrics."""

from collections.abc import Iterable
from contextlib import suppress

from litestar import Response, get
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Gauge, generate_latest

from turnstream.client import Client
from turnstream.contract.errors import Unavailable
from turnstream.contract.log import Status


@get("/v1/status")
async def status(client: Client) -> Status:
    """Whether every partition has a ready worker, and how much is waiting."""
    return await client.status()


@get("/healthz")
async def alive() -> dict[str, bool]:
    """The process answers."""
    return {"ok": True}


@get("/readyz")
async def ready(client: Client) -> dict[str, bool]:
    """Redis answers."""
    await client.log.store.now_ms()
    return {"ready": True}


@get("/metrics", media_type="text/plain")
async def metrics(client: Client) -> Response[bytes]:
    """Prometheus metrics, with those of the log, which show even when every worker is dead."""
    # Read afresh for each scrape: while Redis is down they are absent, never stale.
    registry = CollectorRegistry()
    redis_up = Gauge("turnstream_redis_up", "Whether Redis answers", registry=registry)

    def gauge(name: str, meaning: str, label: str, values: Iterable[tuple[str, float]]) -> None:
        family = Gauge(f"turnstream_{name}", meaning, [label], registry=registry)
        for key, value in values:
            family.labels(key).set(value)

    with suppress(Unavailable):
        now = await client.status()
        redis_up.set(1)
        ages, running = now.oldest_seconds, [replica.service for replica in now.replicas]
        gauge("backlog_events", "Events waiting", "inbox", now.backlog.items())
        gauge("backlog_oldest_seconds", "Age of the oldest waiting event", "inbox", ages.items())
        gauge("dead_letters_stored", "Dead letters kept", "inbox", now.dead_letters.items())
        gauge("partitions_unowned", "Partitions with no worker", "service", now.unowned.items())
        gauge("replicas", "Live workers", "service", ((s, running.count(s)) for s in now.unowned))
        servers = (await client.log.store.server_facts()).items()
        used = ((name, facts["used_memory"]) for name, facts in servers)
        limits = ((name, facts["maxmemory"]) for name, facts in servers)
        gauge("redis_memory_used_bytes", "Memory that Redis uses", "node", used)
        gauge("redis_memory_limit_bytes", "Redis's maxmemory; 0 for none", "node", limits)
    return Response(generate_latest() + generate_latest(registry), media_type=CONTENT_TYPE_LATEST)


ROUTES = [status, alive, ready, metrics]
