import asyncio

import pytest
from msgspec.structs import replace
from prometheus_client import REGISTRY

from tests.support.intents import advised, with_llm
from tests.support.llm import Drop, Fail, Garbage, Hang, Say
from tests.support.running import eventually, working
from turnstream.contract.intent import IntentRequest
from turnstream.contract.log import Stream
from turnstream.intent.asking.breaker import Breaker
from turnstream.intent.worker import IntentService

DELIVERY = Say('{"intent": "delivery", "confidence": 0.9}')


def ask(client, path="chat", timeout=100, **more):
    return client.intent("a refund, please", path=path, timeout=timeout, **more)


def answer(routed):
    return replace(routed, llm_skipped=None, path="", latency_ms=0, event_id="", time=0, occurred=0)


async def test_the_llm_answers_an_open_path_and_never_hears_of_a_closed_one(client):
    async with advised(client, DELIVERY, intent_llm_model="flash", llm_extra_body={"x": 1}) as llm:
        for path in ("stream", "deferred", "made up"):
            assert (await ask(client, path)).llm_skipped == "path_closed"
        routed = await ask(client)
    assert (routed.intent, routed.engine, routed.llm_skipped) == ("delivery", "llm", None)
    assert (routed.capabilities, routed.runners_up[0].intent) == (("tracking",), "refund")
    (request,) = llm.requests
    assert (request["model"], request["x"]) == ("flash", 1)


async def test_a_configured_llm_hears_nothing_while_the_mode_is_rules(client):
    async with advised(client, DELIVERY, intent_mode="rules", intent_shadow_rate=1) as llm:
        assert (await ask(client)).llm_skipped == (await ask(client, "stream")).llm_skipped
        assert (await ask(client)).llm_skipped == "mode_off"
    assert llm.requests == []


@pytest.mark.parametrize(
    ("step", "reason", "calls"),
    [
        (Fail(429), "error", 2),
        (Fail(500), "error", 2),
        (Fail(401), "error", 1),
        (Garbage(), "error", 2),
        (Drop(), "error", 2),
        (Say("", reasoning="Let me think", finish_reason="length"), "unparsable", 1),
        (Say('{"intent": "weather"}'), "unparsable", 1),
    ],
)
async def test_a_dropped_answer_leaves_exactly_the_local_one(client, caplog, step, reason, calls):
    async with advised(client, step, intent_llm_timeout=20) as llm:
        routed, local = await ask(client), await ask(client, "deferred")
    assert (routed.llm_skipped, len(llm.requests)) == (reason, calls)
    assert answer(routed) == answer(local)
    assert "please" not in caplog.text


async def test_only_a_quick_failure_is_retried(client):
    async with advised(client, Fail(500), DELIVERY, intent_llm_timeout=5) as llm:
        assert (await ask(client)).engine == "llm"
        llm.script(Fail(500, delay=1.1), DELIVERY)
        assert (await ask(client)).llm_skipped == "error"


async def test_timeouts_open_the_breaker(client):
    async with advised(client, Hang(), intent_llm_timeout=0.1):
        reasons = [(await ask(client)).llm_skipped for _ in range(4)]
        await eventually(lambda: REGISTRY.get_sample_value("turnstream_intent_breaker_open"))
    assert reasons == ["timeout", "timeout", "timeout", "breaker_open"]


async def test_a_callers_own_deadline_is_no_failure_of_the_llm(client):
    async with advised(client, Hang()) as llm:
        hurried = await asyncio.gather(*(ask(client, timeout=2) for _ in range(4)))
        llm.script(DELIVERY)
        assert (await ask(client)).engine == "llm"
    assert {routed.intent for routed in hurried} == {"refund"}
    assert len(llm.requests) == 5


async def test_only_failures_in_a_row_open_the_breaker_and_another_replica_obeys_it(client):
    refusal = Fail(401)
    async with advised(client, refusal, refusal, DELIVERY, refusal) as llm:
        reasons = [(await ask(client)).llm_skipped for _ in range(6)]
        gates = await eventually(lambda: gates_warning_of(client, "HTTP 401"))
    assert reasons == ["error", "error", None, "error", "error", "error"]
    assert (gates.breaker, gates.paths[0].llm_skipped) == ("open", "breaker_open")
    async with working(IntentService, with_llm(client.settings, llm.url)):
        assert (await ask(client)).llm_skipped == "breaker_open"


async def gates_warning_of(client, words):
    gates = await client.intent_gates()
    return any(words in warning for warning in gates.warnings) and gates


async def test_after_the_pause_a_good_answer_closes_the_breaker(client):
    async with advised(client, *[Fail(401)] * 3, DELIVERY, intent_breaker_pause=0.001):
        for _ in range(3):
            await ask(client)
        breaker = Breaker(client.log.store)
        await eventually(lambda: is_in(breaker, "half_open"))
        assert (await ask(client)).engine == "llm"
        assert await breaker.ask("read") == "closed"


async def is_in(breaker, state):
    return await breaker.ask("read") == state


async def test_there_is_one_probe_and_only_its_outcome_counts(client):
    breaker = Breaker(client.log.store)
    for call in "abc":
        await breaker.ask("failed", call, 0)
    assert await breaker.ask("admit", "dies", 0) == "half_open"
    assert await breaker.ask("admit", "hurried", 600) == "half_open"
    assert await breaker.ask("admit", "second", 600) == "open"
    assert await breaker.ask("succeeded", "late", 0) == "open"
    await breaker.ask("abandoned", "hurried", 600)
    assert await breaker.ask("admit", "probe", 600) == "half_open"
    await breaker.ask("failed", "probe", 600)
    assert await breaker.ask("admit", "next", 600) == "open"


async def test_hanging_calls_are_bounded_and_hold_up_no_other_session(client):
    async with advised(client, Hang(), intent_llm_concurrency=50) as llm:
        hanging = [asyncio.create_task(ask(client, session_id=f"s{n}")) for n in range(50)]
        await eventually(lambda: len(llm.requests) == 50)
        assert (await ask(client)).llm_skipped == "busy"
        assert (await ask(client, "stream", session_id="other")).llm_skipped == "path_closed"
        assert not any(task.done() for task in hanging)
        for task in hanging:
            task.cancel()


async def test_shadow_mode_compares_after_answering_and_leaves_the_session_alone(client):
    agreeing = Say('{"intent": "refund"}', delay=0.05)
    async with advised(client, Hang(), DELIVERY, agreeing, intent_shadow_rate=1) as llm:
        assert (await ask(client, "stream", session_id="s")).engine == "rules"
        await eventually(lambda: llm.requests)
        for path in ("deferred", "stream", "stream"):
            await ask(client, path, session_id="s")

        async def sampled():
            stream = (await client.intent_gates()).paths[1]
            return stream.shadow and stream.shadow.samples == 2 and stream

        stream = await eventually(sampled)
        assert len(llm.requests) == 3
    assert (stream.path, stream.requests, stream.share) == ("stream", 3, 0.75)
    assert stream.shadow.disagreement == 0.5 and stream.shadow.added_latency_ms >= 25
    assert len((await client.records("s")).records) == 4


async def test_past_requests_get_their_intent_in_context_and_cost_no_call_and_no_count(client):
    hour, start = 3_600_000, 1_700_000_000_000
    said = [("my parcel", 0), ("try again", 1000), ("try again", 5 * hour)]
    async with advised(client, Say('{"intent": "refund"}'), intent_shadow_rate=1.0) as llm:
        for number, (text, later) in enumerate(said):
            path = "stream" if number else "chat"
            past = {"past": True, "occurred": start + later, "timeout_ms": 1}
            await client.publish(
                IntentRequest(text=text, session_id="old", path=path, context=True, **past)
            )

        async def answered():
            return len(await client.log.streams.latest(Stream("session", "old"), 9)) == len(said)

        await eventually(answered)
        gates = await client.intent_gates()
    recent = (await client.session("old")).intent.recent
    assert [each.intent for each in recent] == ["delivery", "delivery", None]
    assert llm.requests == [] and not any(gate.requests for gate in gates.paths)
