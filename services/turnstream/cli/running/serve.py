"""Running one worker, or one gateway."""

import asyncio
import gc
import logging
import random
import signal
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TYPE_CHECKING

import uvloop

from turnstream import registry
from turnstream.cli.running.logs import configure_logs
from turnstream.client import Client
from turnstream.contract.errors import InvalidInput, Unavailable
from turnstream.contract.relay import RELAY
from turnstream.machine.network import url_of
from turnstream.machine.running import locate_redis
from turnstream.settings import load_settings

# A gateway does not load the workers' libraries, nor a worker the gateway's.
if TYPE_CHECKING:
    from turnstream.log.worker.replica import Worker
    from turnstream.relay.worker import Relay

logger = logging.getLogger(__name__)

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
    from turnstream.log.worker.replica import Worker
    from turnstream.relay.worker import Relay

    settings = load_settings()
    configure_logs(service, settings.log_level)
    services = registry.services(settings)
    if service not in (names := [*services, RELAY]):
        raise InvalidInput(f"there is no service {service!r}; choose from {', '.join(names)}")
    client = Client(settings=settings)

    async def serve(stop: asyncio.Event) -> None:
        if service == RELAY:
            await run_replica(Relay(settings, client.log, client.specs), client, stop)
        else:
            handler = services[service].worker(settings, client.log)
            await run_replica(Worker(handler, settings, client.log), client, stop)

    run_until_signal(serve)


async def run_replica(replica: "Worker | Relay", client: Client, stop: asyncio.Event) -> None:
    from turnstream.log.worker.probes import serving_probes

    settings = client.settings
    async with client:
        await _refuse_wrong_redis(client)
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
                await client.tidy()
        except Exception:
            logger.exception("expiring old data failed")
        seconds = min(_TIDY_SECONDS, max(client.log.feed.kept_ms / 4000, 0.25))
        await asyncio.sleep(seconds * random.uniform(0.8, 1.2))


def gateway() -> None:
    """Run one gateway, on --host (127.0.0.1) and --port (8400). Any number may run."""
    from turnstream.gateway import server

    settings = load_settings()
    configure_logs("gateway", settings.log_level)

    async def serve(stop: asyncio.Event) -> None:
        with server.bind(settings) as listener:
            async with Client(settings=settings) as client:
                await _refuse_wrong_redis(client)
            logger.info("the gateway is at %s", url_of(listener))
            await server.serve(settings, listener, stop)

    run_until_signal(serve)
