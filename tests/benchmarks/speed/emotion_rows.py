"""Scoring real replies: speed, scaling and size."""

import asyncio
import json
import statistics
from contextlib import AsyncExitStack, ExitStack
from pathlib import Path
from time import perf_counter

from tests.benchmarks.speed.bench import (
    CORES,
    Row,
    drained,
    family,
    peer,
    pinned,
    replica,
    resident_mb,
)
from tests.benchmarks.speed.data_rows import bytes_by_kind
from tests.support.running import up
from turnstream.settings import Settings

SESSIONS_A_PARTITION = 4
PARTS = 3


def _even_sessions(store):
    """As many in each partition, since the bare processes get equal shares too."""
    ids = [f"s{number}" for number in range(1000)]
    homes = [[each for each in ids if store.partition_for(each) == p] for p in store.partitions]
    return [home[place] for place in range(SESSIONS_A_PARTITION) for home in homes]


def _bare_rate(bench, how, texts, cores):
    """Replies a second from one bare process on each core, each scoring all of `texts`."""
    file = bench.folder / "texts.json"
    file.write_text(json.dumps(texts))
    with ExitStack() as stack:
        peers = [stack.enter_context(peer("bare_model", how, file, cores=[c])) for c in cores]
        began = perf_counter()
        for each in peers:
            print(file=each.stdin, flush=True)
        for each in peers:
            each.stdout.readline()
        return len(texts) * len(cores) / (perf_counter() - began)


async def _pipeline_rate(bench, texts, cores):
    """From the first publish to the last commit, with Redis and the publisher on those cores."""
    async with bench.client() as client, AsyncExitStack() as stack:
        for core in cores:
            await stack.enter_async_context(replica(client, "emotion", cores=[core]))
        sessions = _even_sessions(client.log.store)
        with pinned(cores), pinned(cores, bench.redis.process.pid):
            began = perf_counter()
            for number, text in enumerate(texts * len(cores)):
                await client.publish_turn(sessions[number % len(sessions)], text)
            await drained(client, pause=0.1)
            return len(texts) * len(cores) / (perf_counter() - began)


async def replies(bench):
    texts, ours, theirs = bench.replies(), [], []
    for part in range(PARTS):  # By turns, since a shared machine's speed drifts within a minute.
        ours.append(await _pipeline_rate(bench, texts[part::PARTS], CORES[:1]))
        theirs.append(_bare_rate(bench, "first-512", texts[part::PARTS], CORES[:1]))
    ours, theirs = map(statistics.harmonic_mean, (ours, theirs))
    against = "the same model reading a reply's first 512 tokens, where we read at most 94"
    yield Row("replies scored on one core, end to end", ours, "/s", against, theirs, at_least=8)


async def two_replicas(bench):
    texts, ours, theirs = bench.replies(), [], []
    for _ in range(3):
        one, two = [await _pipeline_rate(bench, texts, CORES[:count]) for count in (1, 2)]
        ours.append(two / one)
        one, two = [_bare_rate(bench, "scorer", texts, CORES[:count]) for count in (1, 2)]
        theirs.append(two / one)
    ours, theirs = map(statistics.median, (ours, theirs))
    what = "gain from a second emotion replica and core"
    yield Row(what, ours, "×", "what two bare processes gain", theirs, at_least=0.9)


async def size(bench):
    texts = bench.replies()
    async with bench.client() as client:
        async with replica(client, "emotion") as worker:
            before = bytes_by_kind(bench, client)
            for number, text in enumerate(texts):
                await client.publish_turn(f"session-{number // 100}", text, turn=number % 100)
            await drained(client)
            peak = resident_mb(worker.pid, "VmHWM")
        sizes = bytes_by_kind(bench, client) - before
    stored = (sizes.total() - sizes["feed"]) / len(texts)
    yield Row("peak resident memory of a worker with `builtin`", peak, "MB", at_most=500)
    what = "Redis memory for a scored turn, with its event id and without its feed entry"
    yield Row(what, stored, "B", at_most=750)


def _proportional_mb(pid):
    """Of a process and all below it. A page that several share is counted once."""
    lines = (Path(f"/proc/{each}/smaps_rollup").read_text().splitlines() for each in family(pid))
    sizes = (line.split()[1] for own in lines for line in own if line.startswith("Pss:"))
    return sum(map(int, sizes)) * 1024 / 1e6


async def idle_memory(bench):
    with up(Settings(home=bench.folder / "home")) as stack:
        async with stack.client() as client:
            await client.prompt("s", "Deploy the site, then tell me what changed.")
            await client.score_turn("s", "The site is deployed.")
        await asyncio.sleep(5)
        total = _proportional_mb(stack.process.pid)
    yield Row("proportional set size of an idle `up`, Redis included", total, "MB", at_most=650)
