"""Everything on one machine, from one command."""

import asyncio
import fcntl
import sys
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated, get_args

from cyclopts import Parameter

from turnstream.cli.children import Child
from turnstream.cli.common import console
from turnstream.cli.logs import configure_logs
from turnstream.cli.private_redis import private_redis
from turnstream.cli.serve import ServiceName, run_until_signal
from turnstream.client import Client
from turnstream.contract.errors import Conflict, InvalidInput, Unavailable
from turnstream.gateway.server import bind, serve
from turnstream.intent.file import read_intents
from turnstream.log import running
from turnstream.network import url_of
from turnstream.settings import PREFIX, Settings, load_settings


def up(
    *, skills: Annotated[Sequence[Path], Parameter(negative=())] = (), intents: Path | None = None
) -> None:
    """Run the gateway on --port (8400) and one worker of each kind, until Ctrl-C.

    With no --redis-url, it also runs a private Redis, whose data is kept under --home.

    Parameters
    ----------
    skills
        A folder of skills or an MCP configuration, to sync and to watch. May be repeated.
    intents
        An intents file, to use instead of the default intents.
    """
    settings = load_settings()
    configure_logs("up", settings.log_level)
    if intents:
        read_intents(intents)
    for path in skills:
        if not path.expanduser().exists():
            raise InvalidInput(f"--skills {path} does not exist; check the path")
    run_until_signal(lambda stop: _up(settings, skills, intents, stop))


async def _up(
    settings: Settings, skills: Sequence[Path], intents: Path | None, stop: asyncio.Event
) -> None:
    async with AsyncExitStack() as stack:
        listener = stack.enter_context(bind(settings))
        lock = await stack.enter_async_context(_locked(settings.home))
        url = settings.redis_url or await stack.enter_async_context(
            private_redis(settings.home, lock)
        )
        settings = replace(settings, redis_url=url)
        client = await stack.enter_async_context(Client(settings=settings))
        await client.log.store.connect()
        running.announce(settings.home, running.Running(url, url_of(listener), settings.namespace))
        stack.callback(running.withdraw, settings.home)
        await stack.enter_async_context(_workers(settings, url))

        if intents:
            await client.sync_intents(intents)
        # Status must not say ready before the skills are in, so the gateway starts after them.
        if skills:
            from turnstream.cli.catalog import sync_and_watch

            synced = asyncio.Event()
            watching = asyncio.create_task(sync_and_watch(client, list(skills), synced=synced))
            stack.callback(watching.cancel)
            while not (synced.is_set() or stop.is_set()):
                if (await asyncio.wait([watching], timeout=0.05))[0]:
                    watching.result()
        console.print(f"turnstream is at {url_of(listener)} (Ctrl-C stops it)")
        stack.callback(asyncio.create_task(_say_when_ready(client)).cancel)
        await serve(settings, listener, stop)


@asynccontextmanager
async def _locked(home: Path) -> AsyncIterator[int]:
    try:
        home.mkdir(parents=True, exist_ok=True, mode=0o700)
        lock = (home / "up.lock").open("w")
    except OSError as error:
        raise InvalidInput(f"cannot use {home}: {error.strerror}; pass another --home") from None
    with lock:
        # The Redis of an `up` that was killed needs a moment to close its files.
        for _ in range(30):
            with suppress(BlockingIOError):
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            await asyncio.sleep(0.1)
        else:
            raise Conflict(f"another `up` is using {home}; stop it, or pass another --home")
        yield lock.fileno()


@asynccontextmanager
async def _workers(settings: Settings, redis_url: str) -> AsyncIterator[None]:
    def start(place: int, service: str) -> Child:
        port = settings.worker_port and settings.worker_port + place
        variables = {f"{PREFIX}REDIS_URL": redis_url, f"{PREFIX}WORKER_PORT": str(port)}
        command = [sys.executable, "-P", "-m", "turnstream", "worker", service]
        return Child(f"the {service} worker", command, variables=variables)

    children = [start(*each) for each in enumerate(get_args(ServiceName))]
    try:
        yield
    finally:
        await asyncio.gather(*(child.stop() for child in children))


async def _say_when_ready(client: Client) -> None:
    while True:
        with suppress(Unavailable):
            if (await client.status()).ready:
                console.print("ready: emotion, skills and intent are serving")
                return
        await asyncio.sleep(0.25)
