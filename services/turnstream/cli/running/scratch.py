"""A pipeline for one command: the real workers, on a Redis that writes nothing to disk."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic
from urllib.parse import quote

from turnstream import registry
from turnstream.cli.running.children import Child
from turnstream.cli.running.private_redis import find_server
from turnstream.client import Client
from turnstream.contract.errors import Unavailable
from turnstream.log.worker.replica import Worker
from turnstream.models.build import build_encoder
from turnstream.settings import Settings

_START_SECONDS = 600


@asynccontextmanager
async def scratch_pipeline(settings: Settings) -> AsyncIterator[Client]:
    """Yields a client once every worker serves. The settings' own deployment is never touched."""
    server = find_server()
    # Here rather than in the workers, so that a failed download is this command's error.
    await asyncio.to_thread(build_encoder, settings.model_dir)
    async with AsyncExitStack() as stack:
        # Only its owner can enter the folder, and so reach the socket.
        home = Path(stack.enter_context(TemporaryDirectory(prefix="turnstream-")))
        socket = home / "redis.sock"
        options = ["--port", "0", "--unixsocket", str(socket), "--dir", str(home), "--save", ""]
        redis = Child("Redis", [server, *options])
        stack.push_async_callback(redis.stop)
        while not socket.exists():
            if redis.exits:
                raise Unavailable(f"{server} did not start; check that it is version 7 or later")
            await asyncio.sleep(0.02)

        settings = replace(
            settings,
            redis_url=f"unix://{quote(str(socket))}",
            home=home,
            partitions=2,
            wait_replicas=0,
            retention_days=None,
            session_idle_days=None,
            llm_base_url=None,
            llm_model=None,
        )
        client = await stack.enter_async_context(Client(settings=settings))
        await stack.enter_async_context(_workers(client))
        await until_ready(client)
        yield client


@asynccontextmanager
async def _workers(client: Client) -> AsyncIterator[None]:
    stop, settings = asyncio.Event(), client.settings
    services = [each.worker(settings, client.log) for each in registry.services(settings).values()]
    running = asyncio.gather(*(Worker(each, settings, client.log).run(stop) for each in services))
    try:
        yield
    finally:
        stop.set()
        await running


async def until_ready(client: Client) -> None:
    """Until the workers have loaded their models, and whatever was synced."""
    deadline, waiting_for = monotonic() + _START_SECONDS, ["Redis does not answer"]
    while monotonic() < deadline:
        with suppress(Unavailable):
            status = await client.status()
            if status.ready:
                return
            waiting_for = status.waiting_for
        await asyncio.sleep(0.1)
    raise Unavailable(f"the workers did not start: {'; '.join(waiting_for)}")
