"""Context, corrections and what is learned, with real workers and the real encoder."""

import asyncio
import json
import threading
from dataclasses import replace

import pytest

from tests.support.router import keys, router, settled
from tests.support.running import eventually
from tests.support.skill_files import EXAMPLES
from turnstream import Client
from turnstream.contract.errors import NotFound
from turnstream.contract.skills import Alike, FetchAlike, Search
from turnstream.log.service import Moment
from turnstream.models.encoder import ENCODER_REVISION
from turnstream.skills.catalog import embedding, maintenance
from turnstream.skills.handlers.search import hash_of
from turnstream.skills.ranking import learned as bounds
from turnstream.skills.state.counters import confusions_table, learned_table, saved_table
from turnstream.skills.state.session import Session

SLOW, SHIPPED = "my postgres query is slow", "write up what shipped this week"


@pytest.fixture
async def service(client, settings, monkeypatch):
    monkeypatch.setattr(maintenance, "_REFRESH_SECONDS", 0.05)
    monkeypatch.setattr(maintenance, "_TRIM_SECONDS", 0.05)
    await client.sync_catalog(EXAMPLES)
    async with router(settings) as service:
        await settled(client, service)
        yield service


async def answer(service, query, hurried=False):
    """From this very replica, whichever holds the partition."""
    event = Search(query=query, event_id="e", trial=True)
    return (await service.handle(event, Session(), Moment(0, 0, hurried))).reply


async def part(service, name, query=SLOW):
    return sum(match.why.get(name, 0) for match in (await answer(service, query)).matches)


async def learned_queries(client, key="slow-query"):
    return +await client.log.counters.read(learned_table("default", ENCODER_REVISION, key))


async def test_a_follow_up_is_answered_from_records_and_only_when_asked(client, service):
    first = await client.search(SLOW, session_id="s", context=True)
    assert [match.key for match in first.suggestions] == ["slow-query"]
    assert "slow-query" in first.context and not first.follow_up
    assert not (await client.search("try again", session_id="s")).suggestions

    ask = {"session_id": "s", "context": True, "event_id": "twice"}
    again = await client.search("same for the orders table", **ask)
    assert again.follow_up and keys(again)[0] == "slow-query"
    await client.load("slow-query", session_id="s")
    assert not await learned_queries(client)
    await client.search("write release notes", session_id="s", context=True)
    assert await client.search("same for the orders table", **ask) == again
    assert (await client.session("s")).skills.totals.searches == 4


async def test_a_record_holds_nothing_that_a_guess_could_be_checked_against(client, service):
    await client.search("482913", session_id="s", context=True)
    await client.search("482913", session_id="s")
    message, plain = (await client.records("s")).records
    assert not message["query_hash"] and not message.get("vector") and not plain.get("vector")
    event = Search(query="482913", session_id="s")
    async with Client(settings=replace(client.settings, namespace="elsewhere")) as other:
        for log, same in (client.log, True), (other.log, False):
            assert (await hash_of(event, log) == plain["query_hash"]) == same


async def test_a_hurried_search_goes_by_words_and_says_so(service):
    hurried, calm = await answer(service, SLOW, hurried=True), await answer(service, SLOW)
    assert (hurried.degraded, calm.degraded) == (True, False)
    assert keys(hurried)[0] == "slow-query" and "meaning" not in hurried.matches[0].why


@pytest.mark.parametrize("session_id", ["s", None])
async def test_a_failed_use_takes_back_what_its_load_taught(client, service, session_id):
    found = await client.search(SLOW, session_id=session_id)
    await client.load("slow-query", session_id=session_id, search_id=found.search_id)
    assert await part(service, "learned") > 0
    for _ in range(2):
        await client.use("slow-query", ok=False, session_id=session_id, search_id=found.search_id)
    after = await client.search(SLOW, session_id=session_id)
    assert "learned" not in after.matches[0].why and after.matches[0].score < found.matches[0].score
    assert not await learned_queries(client)
    assert not (await client.rebuild(verify=True)).differences


async def test_a_correction_reaches_every_replica_until_it_is_withdrawn(client, settings, service):
    async def first_is(key, query=SHIPPED):
        return {keys(await answer(each, query))[0] for each in (service, other)} == {key}

    async with router(settings) as other:
        untouched = (await answer(service, SLOW)).matches
        wrong = keys(await client.search(SHIPPED, session_id="s"))[0]
        await client.feedback(SHIPPED, skill="Survival Analysis", not_skill=wrong)
        await eventually(lambda: first_is("survival-analysis"))
        assert await first_is("survival-analysis", "please write up what we shipped this week")
        fixed = await client.search(SHIPPED, session_id="s")
        assert fixed.suggestions[0].key == "survival-analysis" and wrong not in keys(fixed)
        assert (await answer(other, SLOW)).matches == untouched

        (listed,) = (await client.corrections()).corrections
        assert (listed.skill, listed.not_skill) == ("survival-analysis", wrong)
        await client.withdraw(listed.id)
        await eventually(lambda: first_is(wrong))
    assert not (await client.corrections()).total
    assert not (await client.rebuild(verify=True)).differences


async def test_a_turn_is_corrected_without_its_text_and_erased_with_its_session(client, service):
    searched = await client.search(SHIPPED, session_id="s", turn=1, context=True)
    for turn in range(2, 24):
        await client.search("hello", session_id="s", turn=turn, context=True)
    await client.feedback(session_id="s", turn=1, skill="slow-query")
    await client.feedback(session_id="s", turn=1, skill="发票报销")
    assert keys(await answer(service, SHIPPED))[0] == "发票报销"
    assert "shipped" not in json.dumps((await client.records("s")).records)
    with pytest.raises(NotFound, match="turn") as refused:
        await client.feedback(session_id="s", turn=99, skill="slow-query")
    assert refused.value.code == "text_needed"
    (listed,) = (await client.corrections()).corrections
    assert (listed.skill, listed.instead_of) == ("发票报销", keys(searched)[0])
    with pytest.raises(NotFound, match="slow-query"):
        await client.feedback(SHIPPED, skill="slow-querry")

    await client.erase("s")
    assert not (await client.corrections()).total

    async def forgotten():
        return not await part(service, "corrected", SHIPPED)

    await eventually(forgotten)


async def test_learned_queries_are_bounded_and_can_be_forgotten(client, service, monkeypatch):
    async def trimmed():
        return len(await learned_queries(client)) == 3

    async def forgotten():
        return not await part(service, "learned")

    monkeypatch.setattr(bounds, "MOST_LEARNED", 4)
    monkeypatch.setattr(bounds, "_AFTER_TRIMMING", 3)
    for number in range(5):
        await client.use("slow-query", query=f"{SLOW} on shard {number}", session_id="s")
    await eventually(trimmed)
    assert not (await client.rebuild(verify=True)).differences

    await client.use("周报", query=SHIPPED)
    await client.feedback(SHIPPED, skill="周报")
    await client.forget_learned("default", sessionless_only=True)
    assert not await learned_queries(client, "周报") and not (await client.corrections()).total
    assert await trimmed()
    await client.forget_learned("default")
    await eventually(forgotten)
    assert not (await client.rebuild(verify=True)).differences


async def test_confusions_savings_and_likeness_are_reported(client, service):
    service.library.editions["default"].tokens_saved = 700
    first, second = keys(await client.search(SHIPPED, session_id="s", context=True))[:2]
    await client.load(second, session_id="s")
    (pair,) = await client.log.counters.read(confusions_table("default"))
    assert json.loads(pair) == [first, second]
    assert await client.log.counters.read(saved_table("default")) == {b"prompts": 1, b"tokens": 700}

    nearest = (await client.request(FetchAlike())).reply_as(Alike).pairs[0]
    others = (await client.request(FetchAlike(name=nearest.key))).reply_as(Alike).pairs
    assert others[0].other == nearest.other


async def test_a_correction_waits_for_an_encoder_that_is_loading(client, service, monkeypatch):
    embedder, may_load = service._embedder, threading.Event()
    encoder, embedder.encoder = embedder.encoder, None
    monkeypatch.setattr(embedding, "load_encoder", lambda _: may_load.wait(60) and encoder)
    loading = asyncio.create_task(embedder.try_loading())
    correcting = asyncio.create_task(client.feedback(SHIPPED, skill="slow-query"))
    assert (await client.search(SLOW)).degraded
    await asyncio.wait([correcting], timeout=0.5)
    may_load.set()
    await asyncio.gather(loading, correcting)
    assert [each.skill for each in (await client.corrections()).corrections] == ["slow-query"]
