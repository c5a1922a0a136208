"""Intents through the whole pipeline."""

import asyncio
from collections import defaultdict
from functools import partial
from itertools import product
from statistics import median
from time import perf_counter

from redis.asyncio import Redis

from tests.benchmarks.speed.bench import Row, drained, interleaved, peer, percentile, replica
from tests.support.llm import Hang, ScriptedLlm
from tests.support.running import eventually

TEXT = "please debug this python function, it throws an exception"
PROMPTS = 500
SESSIONS = [f"s{number % 20}" for number in range(3000)]


def _asker(client):
    async def ask(session_id):
        routed = await client.intent(TEXT, session_id=session_id)
        assert (routed.engine, routed.llm_skipped != "no_worker") == ("rules", True)

    return ask


async def round_trip(bench):
    async def bare(_):
        await redis.xadd("bare:in", {"data": TEXT})
        await replies.get_message(timeout=None)

    async with (
        bench.client() as client,
        replica(client, "intent"),
        Redis.from_url(bench.redis.url, protocol=2, socket_timeout=None) as redis,
        redis.pubsub() as replies,
    ):
        await replies.subscribe("bare:reply")
        await replies.get_message(timeout=None)
        with peer("echo", bench.redis.url):
            ours, theirs = map(median, await interleaved([_asker(client), bare], SESSIONS))
    against = "a bare XADD and reply between two processes"
    yield Row(
        "a rules-only intent through the pipeline, p50", ours, "ms", against, theirs, at_most=5
    )


async def prompt(bench):
    """The sides take turns on idle workers, each with requests of its own, so no cache answers."""
    rows = bench.rows_of("skills/toole/queries.jsonl")
    queries = iter(dict.fromkeys(row["query"] for row in rows))

    async def whole(text, session_id):
        assert not (await client.prompt(session_id, text, timeout=30)).degraded

    async def turn(text, session_id):
        await client.score_turn(session_id, text, role="user")

    async with bench.client() as client:
        await client.sync_catalog(bench.data / "skills" / "corpus")
        sides = {
            "prompt": whole,
            "search": partial(client.search, context=True),
            "intent": partial(client.intent, context=True),
            "scored turn": turn,
        }
        times = defaultdict(list)
        async with replica(client, "skills"), replica(client, "intent"), replica(client, "emotion"):
            for session_id, (name, side) in product(SESSIONS[:PROMPTS], sides.items()):
                began = perf_counter()
                await side(next(queries), session_id=f"{name}-{session_id}")
                times[name].append((perf_counter() - began) * 1000)
                await drained(client, pause=0.005)
    ours = median(times.pop("prompt"))
    slowest, name = max((median(taken), name) for name, taken in times.items())
    yield Row("a prompt, p50", ours, "ms", f"its slowest part alone ({name})", slowest, at_most=1.3)


async def hanging_llm(bench):
    with ScriptedLlm(Hang()) as llm:
        tier = {"intent_mode": "llm", "llm_base_url": llm.url, "llm_model": "m"}
        async with (
            bench.client() as calm,
            bench.client() as client,
            replica(calm, "intent", intent_llm_timeout=300, **tier),
            replica(client, "intent", intent_llm_timeout=300, **tier) as worker,
        ):
            hanging = [
                asyncio.create_task(
                    client.intent("hm", session_id=f"h{n}", path="chat", timeout=300)
                )
                for n in range(50)
            ]
            await eventually(lambda: len(llm.requests) == 50)
            times = await interleaved([_asker(client), _asker(calm)], SESSIONS)
            assert not any(call.done() for call in hanging)
            for call in hanging:
                call.cancel()
            worker.kill()
    busy, idle = (percentile(each, 99) for each in times)
    what = "a rules-only intent, p99, while 50 LLM calls hang"
    yield Row(what, busy, "ms", "the same when idle", idle, at_most=2)
