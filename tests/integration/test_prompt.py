"""One call for a user's message."""

import asyncio
from dataclasses import replace

import pytest

from tests.conftest import EXAMPLES
from tests.support.intents import SHOP_EXAMPLES, SHOP_RULES, advised
from tests.support.llm import Say
from tests.support.router import router, settled
from tests.support.running import eventually, gateway, working
from turnstream import Client
from turnstream.contract.catalog import Push, PushedSkill
from turnstream.contract.errors import InvalidInput, Overloaded, TooLarge
from turnstream.contract.intent import Intent
from turnstream.contract.skills import Search
from turnstream.intent.worker import IntentService
from turnstream.log.admission import Admission
from turnstream.models.network import Network
from turnstream.skills.worker import SkillsService

SLOW = "my postgres query is slow, find out why"


@pytest.fixture
def settings(settings):
    return replace(settings, intent_timeout=60)


async def test_a_prompt_is_one_turn_with_its_context_and_counts_once(client, settings):
    database = Intent(keywords=("postgres",), capabilities=("release-notes", "absent"))
    await client.sync_intents({"database": database})
    async with (
        working(IntentService, settings),
        working(SkillsService, settings),
        gateway(settings) as http,
    ):
        empty = await client.prompt("other", SLOW, score=False)
        await client.sync_catalog(EXAMPLES / "skills")
        await eventually(lambda: has_matches(client))
        body = {"session_id": "s", "text": SLOW, "turn": 1, "user_id": "u"}
        first, repeated = [(await http.post("/v1/prompt", json=body)).json() for _ in range(2)]
        again, resent = [await client.prompt("s", "try again", event_id="e") for _ in range(2)]
        hidden = await client.prompt("h", SLOW, exclude=["release-notes"], score=False)
        await client.set_routing("native")
        native = await client.prompt("n", SLOW, score=False)

    assert (empty.matches, empty.context, empty.degraded) == ((), "", False)
    assert first == repeated and again == resent
    assert (first["turn"], first["missing"], first["degraded"]) == (1, [], False)
    assert first["intent"] == {
        "intent": "database",
        "confidence": 0.75,
        "engine": "rules",
        "follow_up": False,
    }
    assert {each["key"] for each in first["suggestions"]} == {"slow-query", "release-notes"}
    assert "- slow-query: " in first["context"]
    assert (again.intent.intent, again.intent.follow_up) == ("database", True)
    assert [each.key for each in hidden.suggestions] == ["slow-query"]
    assert native.matches and (native.suggestions, native.context) == ((), "")
    records = (await client.records("s")).records
    assert sorted((r["type"], str(r["turn"])) for r in records) == [
        (kind, turn) for kind in ("intent_routed", "searched") for turn in ("1", "e")
    ]
    assert records[0]["user_id"] == "u" and "postgres" not in str(records)
    # Each turn was published twice, under one id; no emotion worker has taken them.
    assert (await client.status()).backlog["turns"] == 4


async def test_an_intents_capabilities_follow_the_catalogues_version(client, settings):
    async def suggested_after_pushing(description):
        skills = (PushedSkill("runbook", description),)
        await client.push_catalog(Push(source="test", skills=skills))
        prompts = [await client.prompt("s", SLOW, score=False) for _ in range(2)]
        return {each.summary for prompt in prompts for each in prompt.suggestions}

    await client.sync_intents({"db": Intent(keywords=("postgres",), capabilities=("runbook",))})
    async with working(IntentService, settings), router(settings):
        assert await suggested_after_pushing("Who to call.") == {"Who to call."}
        assert await suggested_after_pushing("What to restart.") == {"What to restart."}


async def test_two_messages_of_one_turn_and_length_both_count_and_a_retry_does_not(
    client, settings
):
    await client.sync_intents({"human": Intent(keywords=("人工",))})
    async with working(IntentService, settings), working(SkillsService, settings):
        texts = "帮我写周报", "我要转人工", "我要转人工"
        replies = [await client.prompt("s", text, turn=1, score=False) for text in texts]
        await client.prompt("other", texts[0], turn=1, score=False)
    assert [each.intent.intent for each in replies] == [None, "human", "human"]
    ids = [[r["event_id"] for r in (await client.records(s)).records] for s in ("s", "other")]
    assert len(ids[0]) == 4 and len({*ids[0], *ids[1]}) == 3


async def test_beside_another_a_prompt_is_encoded_once_and_no_vector_is_served(
    client, settings, monkeypatch
):
    text, lengths, outputs = "it still has not arrived", [], Network.outputs

    def counted(network, feed, names):
        lengths.append(feed["input_ids"].size)
        return outputs(network, feed, names)

    await client.sync_intents(SHOP_EXAMPLES)
    await client.sync_catalog(EXAMPLES / "skills")
    async with (
        working(IntentService, settings),
        router(settings) as skills,
        gateway(settings) as http,
    ):
        await settled(client, skills)
        alone = await client.intent(text)
        monkeypatch.setattr(Network, "outputs", counted)
        _, reply = await asyncio.gather(
            client.prompt("other", "socks", score=False), client.prompt("s", text, score=False)
        )
        assert lengths.count(max(lengths)) == 1
        found = await http.post("/v1/search", json={"query": text, "context": True})
    assert (alone.engine, alone.confidence) == ("examples", reply.intent.confidence)
    assert "matches" in found.json() and "encoding" not in found.json()


async def has_matches(client):
    return (await client.search(SLOW, trial=True)).matches


async def test_a_users_turn_is_scored_once_and_keeps_no_hash(stack):
    async with stack.client() as client:
        for _ in range(2):
            await client.prompt("prompt-scored", "482913", turn="t", timeout=60)
        await client.score_turn("prompt-scored", "Done.")
        records = (await client.records("prompt-scored")).records
    (user,) = [record for record in records if record.get("role") == "user"]
    assert (user["turn"], user["text_hash"]) == ("t", 0)


async def test_with_no_worker_it_answers_by_its_deadline_and_says_what_is_missing(client):
    await client.sync_intents(SHOP_RULES)
    reply = await client.prompt("s", "a refund", timeout=0.5, score=False)
    assert (reply.intent.intent, reply.missing, reply.degraded) == (
        "refund",
        ("intent", "search"),
        True,
    )


async def test_it_is_refused_only_when_nothing_could_be_served(client, settings):
    await client.sync_intents(SHOP_RULES)
    await client.publish(Search(query="fills the inbox", session_id="s", timeout_ms=600_000))
    async with Client(settings=replace(settings, inbox_limit=1)) as crowded:
        assert (await crowded.prompt("s", "a refund", timeout=2)).intent.intent == "refund"
        with pytest.raises(Overloaded):
            await crowded.prompt("s", "hello")


async def test_in_a_crowd_the_rules_answer_at_once_and_the_turn_is_kept(
    client, settings, monkeypatch
):
    await client.sync_intents(SHOP_RULES)
    monkeypatch.setattr(Admission, "has_time", lambda *_: False)
    async with working(IntentService, settings):
        reply = await client.prompt("s", "a refund")
    assert (reply.intent.intent, reply.missing) == ("refund", ("intent", "search"))
    assert (await client.status()).backlog == {"turns": 1, "queries": 0, "intents": 0}


async def test_bad_input_publishes_nothing(client):
    for wrong in (
        {"text": " "},
        {"session_id": ""},
        {"catalog": ""},
        {"tags": ("",)},
        {"timeout": 0},
    ):
        with pytest.raises(InvalidInput):
            await client.prompt(**{"session_id": "s", "text": "hi", **wrong})
    with pytest.raises(TooLarge):
        await client.prompt("s", "x" * (2**20 + 1))
    assert not any((await client.status()).backlog.values())


async def test_context_counts_only_when_asked_for_and_outlives_the_worker(client, settings):
    await client.sync_intents(SHOP_EXAMPLES)
    async with working(IntentService, settings):
        await client.intent("我的包裹到哪了", session_id="s")
    async with working(IntentService, settings):
        texts = ("那另一个呢", "好的，谢谢", "密碼忘了怎麼辦", "who painted the Mona Lisa")
        routed = [await client.intent(text, session_id="s", context=True) for text in texts]
        alone = await client.intent("try again", session_id="s")
    assert [(each.intent, each.follow_up) for each in (*routed, alone)] == [
        ("delivery", True),
        (None, False),
        ("login", False),
        (None, False),
        (None, False),
    ]


async def test_the_llm_is_told_the_earlier_intents_and_what_it_overruled_is_kept(client):
    async with advised(client, Say('{"intent": "delivery"}')) as llm:
        first, second, _ = [
            await client.intent(text, session_id="s", path="chat", context=True, explain=True)
            for text in ("a refund", "and the blue one?", "thanks")
        ]
    told = ['["delivery"]' in request["messages"][0]["content"] for request in llm.requests]
    assert told == [False, True, False]
    assert (first.overruled.intent, first.follow_up, second.follow_up) == ("refund", False, True)
    assert [(rule.kind, rule.phrase) for rule in first.fired] == [("keyword", "refund")]
    assert "fired" not in (await client.records("s")).records[0]


async def test_a_hurried_worker_answers_by_the_rules_alone_and_says_so(client, settings):
    await client.sync_intents(SHOP_EXAMPLES)
    async with working(IntentService, settings) as service:
        service.expected_wait = lambda: 600
        sure, unsure = [await client.intent(text) for text in ("a refund", "密码忘了怎么办")]
    assert (sure.intent, sure.degraded) == ("refund", False)
    assert (unsure.intent, unsure.degraded, unsure.llm_skipped) == (None, True, "mode_off")
