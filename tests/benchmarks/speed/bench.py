"""What the rows share: a Redis, processes to measure, and timing."""

import json
import os
import secrets
import statistics
import subprocess
import sys
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter
from typing import NamedTuple

from tests.support.redis_server import RedisServer
from tests.support.running import COMMAND, eventually, process
from turnstream import Client
from turnstream.settings import Settings

CORES = sorted(os.sched_getaffinity(0))
PEERS = [sys.executable, "-m", "tests.benchmarks.speed.peers"]
NOTES = [sys.executable, "-m", "tests.support.notes"]


class Row(NamedTuple):
    what: str
    ours: float
    unit: str
    against: str = ""
    theirs: float | None = None
    at_least: float | None = None
    at_most: float | None = None

    @property
    def figure(self):
        """The ratio, or with nothing to compare with, the value itself."""
        return self.ours if self.theirs is None else self.ours / self.theirs

    @property
    def met(self):
        """A limit guards against a step back. It sets the exit status, and is not printed."""
        return (self.at_least or 0) <= self.figure <= (self.at_most or self.figure)


@dataclass
class Bench:
    data: Path
    folder: Path
    redis: RedisServer
    scale: float = 1.0

    def scaled(self, size):
        return max(round(size * self.scale), 1)

    def client(self):
        """In a namespace of its own."""
        namespace = f"b{secrets.token_hex(3)}"
        settings = Settings(redis_url=self.redis.url, namespace=namespace, home=self.folder)
        return Client(settings=settings)

    def rows_of(self, path):
        return [json.loads(line) for line in (self.data / path).read_bytes().splitlines()]

    def replies(self):
        parts = (self.rows_of(f"emotion/replies/{part}.jsonl") for part in ("train", "test"))
        texts = [row["text"] for part in parts for row in part]
        return texts[: self.scaled(len(texts))]


@asynccontextmanager
async def replica(client, service, *, cores=CORES, **more):
    """A worker process, once it holds partitions and has loaded everything."""
    program = NOTES if service == "notes" else [*COMMAND, "worker", service]
    with pinned(cores), process(client.settings, program=program, log_level="error", **more) as it:
        os.sched_setaffinity(0, CORES)

        async def serving():
            replicas = await client.log.leases.replicas(service)
            own = [each for each in replicas if f"-{it.pid}-" in each.id]
            return own and own[0].partitions and await settled(client, service)

        await eventually(serving, 3600, pause=0.2)
        yield it


async def settled(client, service):
    return not any(service in reason for reason in (await client.status()).waiting_for)


@contextmanager
def pinned(cores, pid=0):
    os.sched_setaffinity(pid, cores)
    try:
        yield
    finally:
        os.sched_setaffinity(pid, CORES)


@contextmanager
def peer(*arguments, cores=CORES):
    """A baseline process from peers.py, once it is ready."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with pinned(cores):
        started = subprocess.Popen([*PEERS, *map(str, arguments)], **pipes)
    with started:
        try:
            started.stdout.readline()
            yield started
        finally:
            started.kill()


async def drained(client, pause=0.02):
    """Polled cheaply: this process shares the cores with the one that is measured."""

    async def empty():
        inboxes = [keys.inbox("turns") for keys in client.log.store.partitions]
        return not any(await client.log.store.each(inboxes, "XLEN"))

    await eventually(empty, 3600, pause)


async def interleaved(sides, inputs, block=50):
    """Each side's milliseconds for each input, taken by turns so that drift favours neither."""
    times = [[] for _ in sides]
    for start in range(0, len(inputs), block):
        for side, taken in zip(sides, times, strict=True):
            for each in inputs[start : start + block]:
                began = perf_counter()
                await side(each)
                taken.append((perf_counter() - began) * 1000)
    return times


def percentile(values, rank):
    return statistics.quantiles(values, n=100)[rank - 1]


def family(pid):
    """A process and all below it."""
    lists = Path(f"/proc/{pid}").glob("task/*/children")
    children = [child for each in lists for child in each.read_text().split()]
    return [pid, *(each for child in children for each in family(int(child)))]


def resident_mb(pid, field="VmRSS"):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) * 1024 / 1e6
