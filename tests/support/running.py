"""Running the product from tests: in this process, or as the commands that users type."""

import asyncio
import inspect
import os
import subprocess
import sys
import time
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import replace

import httpx

from turnstream import Client, TurnstreamError
from turnstream.gateway.server import bind, serve
from turnstream.insight.summariser import Summariser
from turnstream.log import Log
from turnstream.log.worker.replica import Worker
from turnstream.machine.network import url_of
from turnstream.machine.running import find_running

PATIENCE = 120
COMMAND = [sys.executable, "-m", "turnstream"]


async def eventually(check, seconds=PATIENCE, pause=0.02):
    """The first true value of `check()`, which may be async, and may raise a product error."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(TurnstreamError):
            value = check()
            if value := await value if inspect.isawaitable(value) else value:
                return value
        await asyncio.sleep(pause)
    raise AssertionError(f"still not so after {seconds} s: {inspect.getsource(check).strip()}")


@asynccontextmanager
async def working(make_service, settings):
    """A worker in this process, once it serves. `make_service` takes the settings and a log."""
    log, stop = Log(settings, Summariser), asyncio.Event()
    service = make_service(settings, log)
    worker = Worker(service, settings, log)
    task = asyncio.create_task(worker.run(stop))

    async def serving():
        assert not task.done(), task.exception()
        replicas = await log.leases.replicas(service.spec.name)
        return any(r.id == worker.id and r.partitions and r.health.ready for r in replicas)

    try:
        await eventually(serving)
        yield service
    finally:
        stop.set()
        await task
        await log.close()


@asynccontextmanager
async def gateway(settings):
    """An HTTP client of a gateway in this process, on a real port."""
    settings, stop = replace(settings, port=0, require_token=False), asyncio.Event()
    with bind(settings) as listener:
        task = asyncio.create_task(serve(settings, listener, stop))
        try:
            async with httpx.AsyncClient(
                base_url=url_of(listener), timeout=PATIENCE, trust_env=False
            ) as http:
                yield http
        finally:
            stop.set()
            await task


def environment(settings, **more):
    """What makes a process use the test's Redis, namespace and home."""
    named = {"redis_url": settings.redis_url, "namespace": settings.namespace}
    named |= {"home": settings.home, "partitions": settings.partitions, **more}
    own = {
        f"TURNSTREAM_{name.upper()}": str(value)
        for name, value in named.items()
        if value or value is False
    }
    return {**os.environ, **own}


def command(settings, *arguments, stdin=None):
    """Run `turnstream ...` to its end. With a worker in this process, use `asyncio.to_thread`."""
    return subprocess.run(
        [*COMMAND, *map(str, arguments)],
        env=environment(settings),
        input=stdin,
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )


@contextmanager
def process(settings, *arguments, output=None, program=COMMAND, **more):
    """Start `turnstream ...`, and stop it afterwards. `more` are further settings.

    Its gateway needs no token, unless `more` has `token` or `require_token`.
    """
    if program is COMMAND:
        more.setdefault("require_token", False)
    started = subprocess.Popen(
        [*program, *map(str, arguments)],
        env=environment(settings, **more),
        stdout=output,
        stderr=output,
    )
    try:
        yield started
    finally:
        started.terminate()
        try:
            started.wait(30)
        finally:
            started.kill()


class Stack:
    """A `turnstream up` that is ready."""

    def __init__(self, settings, up, log_file):
        self.process, self.log_file = up, log_file
        deadline = time.monotonic() + 3 * PATIENCE
        while "ready: " not in log_file.read_text():
            assert up.poll() is None and time.monotonic() < deadline, log_file.read_text()
            time.sleep(0.1)
        running = find_running(settings.home)
        self.url, self.token = running.gateway_url, running.token
        self.settings = replace(settings, redis_url=running.redis_url)
        self.http = httpx.Client(base_url=self.url, timeout=PATIENCE, trust_env=False)
        if self.token:
            self.http.headers["Authorization"] = f"Bearer {self.token}"

    def command(self, *arguments, stdin=None):
        return command(self.settings, *arguments, stdin=stdin)

    def client(self):
        return Client(settings=self.settings)


@contextmanager
def up(settings, *arguments, **more):
    """With `settings.redis_url` unset, it runs its private Redis."""
    settings.home.mkdir(parents=True, exist_ok=True)
    log_file = settings.home / "output.log"
    with (
        log_file.open("w") as output,
        process(settings, "up", "--port", 0, *arguments, output=output, **more) as started,
    ):
        stack = Stack(settings, started, log_file)
        with stack.http:
            yield stack
