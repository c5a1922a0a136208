import signal
from dataclasses import replace

import pytest
from prometheus_client import REGISTRY

from tests.support.intents import SHOP_EXAMPLES, SHOP_RULES
from tests.support.redis_server import RedisServer
from tests.support.running import eventually, gateway, working
from turnstream import Client
from turnstream.contract.errors import InvalidInput, TooLarge, Unavailable
from turnstream.contract.intent import Intent
from turnstream.intent import tiers
from turnstream.intent.document import INTENTS_DOCUMENT
from turnstream.intent.worker import IntentService


@pytest.fixture
def settings(settings):
    return replace(settings, intent_timeout=60)


async def adopted(client, version):
    replicas = await client.log.leases.replicas("intent")
    return all(each.health.versions.get(INTENTS_DOCUMENT) == version for each in replicas)


async def test_a_request_is_recorded_once_without_its_text(client, settings):
    labels = {"path": "other", "engine": "rules", "llm_skipped": "mode_off"}
    before = REGISTRY.get_sample_value("turnstream_intents_total", labels) or 0
    await client.sync_intents(SHOP_RULES)
    async with working(IntentService, settings):
        asked = {"session_id": "s", "event_id": "e", "path": "odd {path}"}
        routed = await client.intent("秘密退款 refund 快递", **asked)
        assert await client.intent("秘密退款 refund 快递", **asked) == routed
    assert (routed.intent, routed.capabilities) == ("refund", ("payments",))
    assert [each.intent for each in routed.runners_up] == ["delivery"]
    (record,) = (await client.records("s")).records
    assert record["rules"] == ["refund.keywords[1]", "refund.keywords[0]", "delivery.keywords[1]"]
    assert "秘密" not in str(record) and "退款" not in str(record)
    assert (await client.session("s")).intent.counts == {"refund": 1}
    assert REGISTRY.get_sample_value("turnstream_intents_total", labels) == before + 1


async def test_examples_answer_where_the_rules_are_silent_or_abstain(client, settings):
    await client.sync_intents(SHOP_EXAMPLES)
    expected = {
        "a refund": ("refund", "rules"),
        "give me back what I paid": ("refund", "examples"),
        "密码忘了怎么办": ("login", "examples"),
        "when does my order get here": ("delivery", "examples"),
        "when will my pizza arrive": (None, "rules"),
        "who painted the Mona Lisa": (None, "rules"),
        " ": (None, "rules"),
    }
    async with working(IntentService, settings):
        routed = {text: await client.intent(text) for text in expected}
    assert {text: (each.intent, each.engine) for text, each in routed.items()} == expected


async def test_a_sync_reaches_every_replica_and_a_bad_one_reaches_none(client, settings):
    await client.sync_intents(SHOP_RULES)
    async with working(IntentService, settings), working(IntentService, settings):
        synced = await client.sync_intents({"money": Intent(keywords=("refund",))})
        for bad in (Intent(patterns=("(",)), Intent(keywords="refund")):
            with pytest.raises(InvalidInput):
                await client.sync_intents({"bad": bad})
        await eventually(lambda: adopted(client, synced.version))
        routed = [await client.intent("refund", session_id=str(n)) for n in range(8)]
    assert {(each.intent, each.llm_skipped) for each in routed} == {("money", "mode_off")}
    await client.sync_intents(None)
    assert "coding" in (await client.intents()).intents


async def test_the_rules_serve_while_the_encoder_cannot_be_had(client, settings, monkeypatch):
    def offline(_):
        raise Unavailable("no network")

    async def excused():
        (replica,) = await client.log.leases.replicas("intent")
        return not replica.health.ready and "no network" in replica.health.note

    monkeypatch.setattr(tiers, "load_encoder", offline)
    await client.sync_intents({"other": Intent()})
    async with working(IntentService, settings):
        await client.sync_intents(SHOP_EXAMPLES)
        await eventually(excused)
        routed = await client.intent("a refund")
    assert (routed.intent, routed.llm_skipped) == ("refund", "mode_off")


async def test_intents_of_a_newer_release_leave_the_old_ones_in_use(client, settings):
    await client.sync_intents(SHOP_RULES)
    async with working(IntentService, settings) as service:
        await client.log.shared.put(INTENTS_DOCUMENT, b'{"v": 2, "intents": []}')
        await eventually(lambda: "newer release" in (service.health().note or ""))
        assert (await client.intent("refund")).intent == "refund"
    assert (await client.intent("refund", timeout=0.1)).intent == "refund"


async def test_with_no_worker_the_synced_rules_answer_and_nothing_is_stored(client, settings):
    async with Client(settings=settings) as other:
        await other.sync_intents(SHOP_RULES)
    routed = await client.intent("退款", session_id="s")
    assert (routed.intent, routed.engine, routed.llm_skipped) == ("refund", "rules", "no_worker")
    assert (await client.status()).backlog["intents"] == 0


@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGSTOP])
async def test_with_redis_gone_the_last_rules_answer_or_else_the_defaults(
    settings, tmp_path, fault
):
    with RedisServer(tmp_path) as server:
        settings = replace(settings, redis_url=server.url)
        async with Client(settings=settings) as client, Client(settings=settings) as newcomer:
            await client.sync_intents(SHOP_RULES)
            async with working(IntentService, settings):
                assert (await client.intent("退款")).llm_skipped == "mode_off"
                server.process.send_signal(fault)
                known = await client.intent("退款", timeout=0.2)
                default = await newcomer.intent("帮我重构这段代码", timeout=0.2)
                server.process.send_signal(signal.SIGCONT)
    assert (known.intent, known.llm_skipped) == ("refund", "no_worker")
    assert (default.intent, default.intents_version) == ("coding", "defaults")


async def test_bad_input_is_refused_even_with_no_worker(client):
    with pytest.raises(TooLarge):
        await client.intent("x" * (2**20 + 1))
    for wrong in ({"session_id": ""}, {"path": "x" * 257}, {"timeout": 0}):
        with pytest.raises(InvalidInput):
            await client.intent("hello", **wrong)


async def test_the_routes_sync_classify_and_show_the_gates(settings):
    async with gateway(settings) as http:
        intents = {"refund": {"keywords": ["refund"]}}
        assert (await http.put("/v1/intents", json={"intents": intents})).json()["intents"] == 1
        for bad in ({"intents": {"a": {"patterns": ["("]}}}, {"intents": intents, "v": 2}):
            assert (await http.put("/v1/intents", json=bad)).status_code == 400
        assert (await http.get("/v1/intents")).json()["intents"] == intents
        async with working(IntentService, settings):
            reply = (await http.post("/v1/intent", json={"text": "hello"})).json()
            gates = (await http.get("/v1/intent/gates")).json()
    assert (reply["intent"], reply["engine"], reply["llm_skipped"]) == (None, "rules", "mode_off")
    shares = {gate["path"]: gate["share"] for gate in gates["paths"]}
    assert shares == {"chat": 0, "stream": 1, "deferred": 0}
