"""Corrections of intents, and the list that they share with those of skills."""

import asyncio
import shutil
from dataclasses import replace

import pytest

from tests.support.intents import SHOP_EXAMPLES, SHOP_RULES, advised
from tests.support.llm import Say
from tests.support.router import router
from tests.support.running import eventually, gateway, working
from turnstream import Client
from turnstream.contract.errors import Conflict, NotFound
from turnstream.corrections import held
from turnstream.intent.worker import IntentService

WRONG = "where is the parcel with my refund voucher"
REWORDED = "where's the parcel with the refund voucher?"
SESSIONS = [f"s{number}" for number in range(8)]


@pytest.fixture
def settings(settings):
    return replace(settings, intent_timeout=60)


async def everywhere(client, text, intent):
    """Eight sessions are spread over the partitions, and so over the replicas."""
    return all([(await client.intent(text, session_id=s)).intent == intent for s in SESSIONS])


async def test_a_correction_beats_a_keyword_on_every_replica_until_it_is_withdrawn(
    client, settings
):
    await client.sync_intents(SHOP_RULES)
    async with (
        working(IntentService, settings),
        working(IntentService, settings),
        gateway(settings) as http,
    ):
        assert await everywhere(client, WRONG, "refund")
        accepted = await http.post("/v1/feedback", json={"text": WRONG, "intent": "Delivery"})
        await eventually(lambda: everywhere(client, REWORDED, "delivery"))
        routed = await client.intent(WRONG)
        assert await everywhere(client, "I would like a refund", "refund")
        (listed,) = (await http.get("/v1/feedback")).json()["corrections"]
        twice = [await http.delete(f"/v1/feedback/{listed['id']}") for _ in range(2)]
        await eventually(lambda: everywhere(client, WRONG, "refund"))
    assert (accepted.status_code, accepted.json()) == (202, {"event_id": listed["id"]})
    assert (routed.engine, routed.overruled.intent) == ("correction", "refund")
    assert (listed["intent"], listed["state"]) == ("delivery", "in_force")
    assert twice[0].json()["corrections"] == [{**listed, "state": "withdrawn"}]
    assert [each.status_code for each in twice] == [200, 404]
    assert (await client.rebuild(verify=True)).differences == []


async def test_corrections_keep_no_text_survive_an_export_and_go_with_their_session(
    client, settings, tmp_path
):
    await client.sync_intents(SHOP_EXAMPLES)
    async with working(IntentService, settings):
        await client.feedback("你们的refund政策写得真差", intent=None, session_id="taught")
        await client.feedback(WRONG, intent="delivery")
    with (tmp_path / "export").open("wb") as file:
        await client.export_to(file)
    exported = (tmp_path / "export").read_text("utf-8")
    assert "voucher" not in exported and "政策" not in exported

    elsewhere = replace(settings, namespace=f"{settings.namespace}b")
    async with Client(settings=elsewhere) as other:
        await other.import_from(tmp_path / "export")
        async with working(IntentService, elsewhere):
            assert (await other.intent("你們的refund政策寫得真差")).intent is None
            await other.erase("taught")
            await eventually(lambda: everywhere(other, "你们的refund政策写得真差", "refund"))
            assert (await other.intent(WRONG)).intent == "delivery"
        assert [each.intent for each in (await other.corrections()).corrections] == ["delivery"]


async def test_a_later_correction_replaces_an_earlier_and_their_number_is_bounded(
    client, settings, monkeypatch
):
    monkeypatch.setattr(held, "MAX_CORRECTIONS", 1)
    async with advised(client, Say('{"intent": "refund"}')) as llm:
        await client.feedback(WRONG, intent=None)
        latest = await client.feedback(WRONG, intent="delivery")
        routed = await client.intent(WRONG, path="chat")
        with pytest.raises(Conflict, match="limit"):
            await client.feedback("one too many", intent="refund")
        withdrawals = [client.withdraw(latest.event_id) for _ in range(2)]
        outcomes = await asyncio.gather(*withdrawals, return_exceptions=True)
    assert (routed.intent, routed.llm_skipped, llm.requests) == ("delivery", "corrected", [])
    assert sum(isinstance(each, NotFound) for each in outcomes) == 1
    assert (await client.corrections()).total == 0


async def test_a_feedback_is_one_row_with_its_true_state_and_a_repeat_counts_once(
    client, settings, tmp_path
):
    async def states():
        return {each.id: each.state for each in (await client.corrections()).corrections}

    for name in ("track", "repay"):
        (tmp_path / "skills" / name).mkdir(parents=True)
        (tmp_path / "skills" / name / "SKILL.md").write_text(f"---\ndescription: {name}\n---\n")
    await client.sync_catalog(tmp_path / "skills")
    await client.sync_intents(SHOP_RULES)
    async with working(IntentService, settings), router(settings):
        for event_id in ("first", "both", "both"):
            both = {"intent": "delivery", "skill": "track", "not_skill": "repay"}
            await client.feedback(WRONG, event_id=event_id, session_id="a", **both)
        (row,) = (await client.corrections(catalog="default")).corrections
        assert (row.id, row.intent, row.skill, row.not_skill) == ("both", *both.values())

        await client.feedback(WRONG, event_id="skill", session_id="b", skill="repay")
        assert await states() == {"both": "in_force", "skill": "in_force"}
        await client.feedback(WRONG, event_id="intent", session_id="b", intent="refund")
        assert (await states())["both"] == "replaced"

        shutil.rmtree(tmp_path / "skills" / "repay")
        await client.sync_catalog(tmp_path / "skills")
        await client.sync_intents({"delivery": SHOP_RULES["delivery"]})
        assert await states() == {"both": "in_force", "skill": "obsolete", "intent": "obsolete"}
        page = await client.corrections(offset=1, limit=1)
        assert ([each.id for each in page.corrections], page.total) == (["skill"], 3)

        assert (await client.withdraw("both", "skill", "intent")).total == 3
    assert await states() == {}
    assert (await client.rebuild(verify=True)).differences == []


async def test_feedback_that_cannot_teach_is_refused_with_its_cause(client, settings):
    await client.sync_intents(SHOP_RULES)
    causes = {
        "give `intent`, `skill`": {"text": "hi"},
        "`intent` needs `text`": {"session_id": "s", "turn": 1, "intent": None},
        "`session_id` and `turn`": {"session_id": "s", "skill": "a"},
        "did you mean 'refund'": {"text": "hi", "intent": "refnd", "skill": "a"},
        "one of: refund, delivery": {"text": "hi", "intent": "weather"},
    }
    async with gateway(settings) as http:
        for cause, body in causes.items():
            reply = await http.post("/v1/feedback", json=body)
            assert reply.status_code == 400 and cause in reply.json()["error"]["message"]
    assert not any((await client.status()).backlog.values())
