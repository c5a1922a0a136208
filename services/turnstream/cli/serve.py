"""Running one worker, or one gateway."""

import asyncio
import gc
import logging
import random
import signal
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Literal

import uvloop

from turnstream import registry
from turnstream.cli.logs import configure_logs
from turnstream.client import Client
from turnstream.contract.errors import InvalidInput, Unavailable
from turnstream.log.running import locate_redis
from turnstream.log.service import Service
from turnstream.network import url_of
from turnstream.settings import Settings, load_settings

logger = logging.getLogger(__name__)

ServiceName = Literal["emotion", "skills", "intent"]

_TIDY_SECONDS = 60


def run_until_signal(main: Callable[[asyncio.Event], Awaitable[None]]) -> None:
    async def watched() -> None:
        stop = asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
        await main(stop)

    # A backlog is many small live objects, which the default threshold would go over and over.
    gc.set_threshold(20_000)
    uvloop.run(watched())


def worker(service: str, /) -> None:
    """Run one replica of a service. Any number may run, on one machine or many.

    It serves /healthz, /readyz and /metrics on --worker-port (by default, any free port).

    Parameters
    ----------
    service
        emotion, skills, intent, relay, or one that the `services` setting adds.
    """
    settings = load_settings()
    configure_logs(service, settings.log_level)
    services = registry.services(settings)
    if service not in services:
        raise InvalidInput(f"there is no service {service!r}; choose from {', '.join(services)}")
    kind = services[service].worker
    client = Client(settings=settings)
    run_until_signal(lambda stop: run_worker(kind(settings, client.log), client, stop))


async def run_worker(service: Service, client: Client, stop: asyncio.Event) -> None:
    from turnstream.log.worker.probes import serving_probes
    from turnstream.log.worker.replica import Worker

    settings = client.settings
    async with client:
        await _refuse_wrong_redis(client)
        replica = Worker(service, settings, client.log)
        with serving_probes(settings.host, settings.worker_port, replica.readiness) as url:
            replica.address = url
            tidying = asyncio.create_task(keep_tidy(client))
            try:
                await replica.run(stop)
            finally:
                tidying.cancel()


async def _refuse_wrong_redis(client: Client) -> None:
    """A Redis that is down may come back; one that is unnamed or wrongly set up will not."""
    locate_redis(client.settings)
    with suppress(Unavailable):
        await client.log.store.connect()


async def keep_tidy(client: Client) -> None:
    while True:
        try:
            with suppress(Unavailable):
                await client.log.feed.trim()
                await client.tidy()
        except Exception:
            logger.exception("expiring old data failed")
        seconds = min(_TIDY_SECONDS, max(client.settings.feed_hours * 3600 / 4, 0.25))
        await asyncio.sleep(seconds * random.uniform(0.8, 1.2))


def gateway() -> None:
    """Run one gateway, on --host (127.0.0.1) and --port (8400). Any number may run."""
    settings = load_settings()
    configure_logs("gateway", settings.log_level)
    run_until_signal(lambda stop: _run_gateway(settings, stop))


async def _run_gateway(settings: Settings, stop: asyncio.Event) -> None:
    from turnstream.gateway.server import bind, serve

    with bind(settings) as listener:
        async with Client(settings=settings) as client:
            await _refuse_wrong_redis(client)
        logger.info("the gateway is at %s", url_of(listener))
        await serve(settings, listener, stop)
