"""Probes and metrics."""

from collections.abc import Iterator, Mapping
from contextlib import suppress

from litestar import Response, get
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Gauge, generate_latest

from turnstream.client import Client
from turnstream.client.health import Memory
from turnstream.contract.errors import Unavailable
from turnstream.contract.log import Status

_Gauge = tuple[str, str, str, Mapping[str, float | None]]
"""Its name, meaning and label, and a value for each of that label's."""


@get("/healthz")
async def alive() -> dict[str, bool]:
    """The process answers."""
    return {"ok": True}


@get("/readyz")
async def ready(client: Client) -> dict[str, bool]:
    """Redis answers."""
    await client.ping()
    return {"ready": True}


@get("/metrics", media_type="text/plain")
async def metrics(client: Client) -> Response[bytes]:
    """Prometheus metrics, with those of the log, which show even when every worker is dead."""
    # Read afresh for each scrape: while Redis is down they are absent, never stale.
    registry = CollectorRegistry()
    redis_up = Gauge("turnstream_redis_up", "Whether Redis answers", registry=registry)
    with suppress(Unavailable):
        for name, meaning, label, values in _gauges(
            await client.status(), await client.redis_memory()
        ):
            family = Gauge(f"turnstream_{name}", meaning, [label], registry=registry)
            for key, value in values.items():
                if value is not None:
                    family.labels(key).set(value)
        redis_up.set(1)
    return Response(generate_latest() + generate_latest(registry), media_type=CONTENT_TYPE_LATEST)


def _gauges(now: Status, memory: Mapping[str, Memory]) -> Iterator[_Gauge]:
    running = [replica.service for replica in now.replicas]
    replicas = {service: running.count(service) for service in (*now.unowned, *running)}
    behind = {receiver.name: receiver.behind_seconds for receiver in now.receivers}
    used = {node: each.used for node, each in memory.items()}
    limits = {node: each.limit for node, each in memory.items()}
    yield "backlog_events", "Events waiting", "inbox", now.backlog
    yield "backlog_oldest_seconds", "Age of the oldest waiting event", "inbox", now.oldest_seconds
    yield "dead_letters_stored", "Dead letters kept", "inbox", now.dead_letters
    yield "partitions_unowned", "Partitions with no worker", "service", now.unowned
    yield "replicas", "Live workers", "service", replicas
    yield "relay_behind_seconds", "Age of the oldest undelivered record", "receiver", behind
    yield "redis_memory_used_bytes", "Memory that Redis uses", "node", used
    yield "redis_memory_limit_bytes", "Redis's maxmemory; 0 for none", "node", limits


ROUTES = [alive, ready, metrics]
