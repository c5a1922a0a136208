"""Intents through the whole pipeline."""

import asyncio

from tests.benchmarks.speed.bench import Row, interleaved, percentile, replica
from tests.support.llm import Hang, ScriptedLlm
from tests.support.running import eventually

TEXT = "please debug this python function, it throws an exception"
SESSIONS = [f"s{number % 20}" for number in range(3000)]


def _asker(client):
    async def ask(session_id):
        routed = await client.intent(TEXT, session_id=session_id)
        assert (routed.engine, routed.llm_skipped != "no_worker") == ("rules", True)

    return ask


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
            times = await interleaved(
                [_asker(client), _asker(calm)], SESSIONS[: bench.scaled(3000)]
            )
            assert not any(call.done() for call in hanging)
            for call in hanging:
                call.cancel()
            worker.kill()
    busy, idle = (percentile(each, 99) for each in times)
    what = "a rules-only intent, p99, while 50 LLM calls hang"
    yield Row(what, busy, "ms", "the same when idle", idle, at_most=2)
