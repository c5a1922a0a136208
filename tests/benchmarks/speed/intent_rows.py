"""Intents through the whole pipeline."""

import asyncio
from functools import partial
from itertools import cycle
from statistics import median

from redis.asyncio import Redis

from tests.benchmarks.speed.bench import Row, interleaved, peer, percentile, replica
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
    """Each part alone has requests of its own, so that no cache answers another side's."""
    queries = list(
        dict.fromkeys(row["query"] for row in bench.rows_of("skills/toole/queries.jsonl"))
    )
    sessions = cycle(SESSIONS)

    def side(call, number):
        texts = iter(queries[number::4])
        return lambda _: call(next(texts), session_id=next(sessions))

    async def whole(text, session_id):
        assert not (await client.prompt(session_id, text, timeout=30)).degraded

    async def turn(text, session_id):
        await client.score_turn(session_id, text, role="user")

    async with bench.client() as client:
        await client.sync_catalog(bench.data / "skills" / "corpus")
        async with replica(client, "skills"), replica(client, "intent"), replica(client, "emotion"):
            parts = (
                partial(client.search, context=True),
                partial(client.intent, context=True),
                turn,
            )
            sides = [side(call, number) for number, call in enumerate((whole, *parts))]
            ours, *alone = map(median, await interleaved(sides, range(PROMPTS)))
    slowest, name = max(zip(alone, ("search", "intent", "scored turn"), strict=True))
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
