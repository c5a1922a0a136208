"""What `up` runs: a Redis if none is set, one worker of each kind, and the gateway."""

import asyncio
import fcntl
import os
import sys
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import replace
from pathlib import Path

from turnstream import registry
from turnstream.cli.common import console
from turnstream.cli.running.children import Child
from turnstream.cli.running.detach import READY, keep_log_short
from turnstream.cli.running.private_redis import private_redis
from turnstream.cli.running.serve import keep_tidy
from turnstream.client import Client
from turnstream.console.sign_in import sign_in_link
from turnstream.contract.errors import Conflict, Unavailable
from turnstream.contract.relay import RELAY
from turnstream.gateway.server import bind, serve
from turnstream.machine import running
from turnstream.machine.network import url_of
from turnstream.relay.receivers import receiver_names
from turnstream.settings import PREFIX, Settings
from turnstream.skills.catalog.sources import source_name

# Status says that a missing worker is starting for this long.
_STARTING_SECONDS = 30


async def run_stack(
    settings: Settings, skills: Sequence[Path], intents: Path | None, stop: asyncio.Event
) -> None:
    names = [*registry.services(settings), *([RELAY] if receiver_names(settings) else [])]
    async with AsyncExitStack() as stack:
        lock = await stack.enter_async_context(_locked(settings.home))
        if settings.require_token and not settings.token:
            settings = replace(settings, token=running.kept_token(settings.home))
        listener = stack.enter_context(bind(settings))
        sources = tuple(map(source_name, skills))
        intents_file = source_name(intents) if intents else None
        running.remember_launch(settings.home, sources, intents_file, url_of(listener))
        stack.callback(asyncio.create_task(keep_log_short(settings.home)).cancel)
        url = settings.redis_url or await stack.enter_async_context(
            private_redis(settings.home, lock, settings.namespace)
        )
        settings = replace(settings, redis_url=url)
        client = await stack.enter_async_context(Client(settings=settings))
        await client.log.store.connect()
        _, namespace = running.locate_redis(settings)
        note = running.Running(url, url_of(listener), namespace, token=settings.token)
        running.announce(settings.home, note)
        stack.callback(running.withdraw, settings.home)
        await client.log.leases.expect_workers(_STARTING_SECONDS)
        await stack.enter_async_context(_workers(settings, url, names))
        stack.callback(asyncio.create_task(keep_tidy(client)).cancel)

        if intents:
            await client.sync_intents(intents)
        # Status must not say ready before the skills are in, so the gateway starts after them.
        if skills:
            from turnstream.cli.routing.catalog import sync_and_watch

            synced = asyncio.Event()
            watching = asyncio.create_task(sync_and_watch(client, list(skills), synced=synced))
            stack.callback(watching.cancel)
            while not (synced.is_set() or stop.is_set()):
                if (await asyncio.wait([watching], timeout=0.05))[0]:
                    watching.result()
        how = "Ctrl-C" if sys.stdout.isatty() else "`turnstream down`"
        console.print(f"turnstream is at {url_of(listener)} ({how} stops it)")
        if settings.token:
            link = sign_in_link(url_of(listener), settings.token)
            print(f"open the console once at {link}, or with `turnstream console`", flush=True)
        stack.callback(asyncio.create_task(_say_when_ready(client, names)).cancel)
        await serve(settings, listener, stop)


@asynccontextmanager
async def _locked(home: Path) -> AsyncIterator[int]:
    # Whoever could open the lock could hold it, and so pass for a running `up`.
    with running.open_private(running.lock_file(home)) as lock:
        # The Redis of an `up` that was killed needs a moment to close its files.
        for _ in range(30):
            with suppress(BlockingIOError):
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            await asyncio.sleep(0.1)
        else:
            raise Conflict(
                f"another `up` is using {home}; run `turnstream down`, or pass another --home"
            )
        lock.truncate(0)
        print(os.getpid(), file=lock, flush=True)
        # One that was killed left its note, which must not pass for this one's.
        running.withdraw(home)
        yield lock.fileno()


@asynccontextmanager
async def _workers(settings: Settings, redis_url: str, names: list[str]) -> AsyncIterator[None]:
    def start(place: int, service: str) -> Child:
        port = settings.worker_port and settings.worker_port + place
        variables = {f"{PREFIX}REDIS_URL": redis_url, f"{PREFIX}WORKER_PORT": str(port)}
        command = [sys.executable, "-P", "-m", "turnstream", "worker", service]
        return Child(f"the {service} worker", command, variables=variables)

    children = [start(*each) for each in enumerate(names)]
    try:
        yield
    finally:
        await asyncio.gather(*(child.stop() for child in children))


async def _say_when_ready(client: Client, names: list[str]) -> None:
    while True:
        with suppress(Unavailable):
            if (await client.status()).ready:
                console.print(f"{READY}{', '.join(names[:-1])} and {names[-1]} are serving")
                return
        await asyncio.sleep(0.25)
