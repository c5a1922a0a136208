"""The log: throughput, reading after a restart, handovers, and memory."""

import asyncio
import signal
import statistics
import subprocess
from contextlib import AsyncExitStack
from time import perf_counter

from tests.benchmarks.speed.bench import Row, drained, interleaved, peer, replica, resident_mb
from tests.support.notes import Note
from tests.support.running import COMMAND, eventually
from turnstream import Client
from turnstream.contract.codec import encode
from turnstream.log.publish import new_id

EVENTS, SESSIONS = 20_000, 200


async def _while_stopped(worker, fill, finished):
    """Seconds to drain a backlog that built up while the worker was held still."""
    worker.send_signal(signal.SIGSTOP)
    fill()
    began = perf_counter()
    worker.send_signal(signal.SIGCONT)
    await finished()
    return perf_counter() - began


async def throughput(bench):
    def fill(inbox_of):
        pipeline = bench.redis.redis.pipeline(transaction=False)
        for number in range(bench.scaled(EVENTS)):
            event = Note(session_id=f"s{number % SESSIONS}", number=number, event_id=new_id())
            pipeline.xadd(inbox_of(event.session_id), {"data": encode(event)})
        pipeline.execute()

    def fill_ours():
        fill(lambda session_id: client.log.store.partition_for(session_id).inbox("turns"))

    def fill_theirs():
        fill(lambda _: "stock:in")

    def acknowledged():
        (group,) = bench.redis.redis.xinfo_groups("stock:in")
        return group["lag"] == group["pending"] == 0

    ours, theirs = [], []
    async with (
        bench.client() as client,
        replica(client, "notes", lease_seconds=600) as worker,
    ):
        with peer("stock_worker", bench.redis.url) as stock:
            for _ in range(3):
                ours.append(await _while_stopped(worker, fill_ours, lambda: drained(client)))
                theirs.append(
                    await _while_stopped(stock, fill_theirs, lambda: eventually(acknowledged))
                )
    ours, theirs = (bench.scaled(EVENTS) / statistics.median(seconds) for seconds in (ours, theirs))
    against = "a FastStream consumer group, in batches with a pipeline"
    what = "events through one worker, trivial handler"
    yield Row(what, ours, "/s", against, theirs, at_least=0.7)


async def first_read(bench):
    async def read(session_id):
        # A new client has nothing cached, as after a restart.
        async with Client(settings=client.settings) as fresh:
            await fresh.log.store.connect()
            began = perf_counter()
            await fresh.session(session_id)
            return (perf_counter() - began) * 1000

    async with bench.client() as client:
        async with replica(client, "emotion"):
            for session_id, turns in (("short", 100), ("long", bench.scaled(100_000))):
                for number in range(turns):
                    await client.publish_turn(session_id, "")
                    if number % 100 == 99:
                        await drained(client)
        pairs = [(await read("long"), await read("short")) for _ in range(50)]
    long, short = map(statistics.median, zip(*pairs, strict=True))
    what = "first read of a 100,000-record session"
    yield Row(what, long, "ms", "of a 100-record one", short, at_most=2)


async def handover(bench):
    async def served_again(client):
        sessions = (Note(session_id=f"s{number}") for number in range(100))
        await asyncio.gather(*(client.log.publisher.request("turns", each) for each in sessions))

    for how, name, most in ((signal.SIGKILL, "kill -9", 10), (signal.SIGTERM, "SIGTERM", 1)):
        async with bench.client() as client, AsyncExitStack() as stack:
            _, ended = [await stack.enter_async_context(replica(client, "notes")) for _ in "ab"]
            await asyncio.sleep(1)
            began = perf_counter()
            ended.send_signal(how)
            # Events sent sooner might still be served by the replica that is leaving.
            await asyncio.sleep(0.05)
            await served_again(client)
            seconds = perf_counter() - began
        yield Row(f"every partition served again after {name}", seconds, "s", at_most=most)


async def many_sessions(bench):
    sizes, few, many = [], bench.scaled(10_000), bench.scaled(100_000)
    async with bench.client() as client, replica(client, "emotion") as worker:
        for number in range(1, many + 1):
            await client.publish_turn(f"session-{number}", "")
            if number % 1000 == 0:
                await drained(client)
            if number in (few, many):
                sizes.append(resident_mb(worker.pid))
    what = "a worker's memory after 100,000 sessions"
    yield Row(what, sizes[1], "MB", "after 10,000", sizes[0], at_most=1.05)


async def help_time(bench):
    async def ask(_):
        subprocess.run([*COMMAND, "--help"], check=True, capture_output=True)

    (times,) = await interleaved([ask], range(9))
    yield Row("`turnstream --help`", statistics.median(times), "ms", at_most=500)
