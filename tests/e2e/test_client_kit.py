"""`Client` through a gateway, across event loops, and as `SyncClient`."""

import asyncio
import gc
import inspect
import os
import secrets
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing, asynccontextmanager
from dataclasses import replace
from urllib.parse import urlsplit

import pytest

from tests.conftest import EXAMPLES
from tests.support.llm import Garbage, ScriptedLlm
from tests.support.redis_server import free_port
from tests.support.running import environment, eventually, gateway
from turnstream import Client, SyncClient
from turnstream.contract.catalog import Push, PushedSkill
from turnstream.contract.errors import InvalidInput, NoAnswer, NotFound, Unauthorized, Unavailable
from turnstream.contract.intent import Intent


@pytest.fixture
def session_id():
    return f"../工单 {secrets.token_hex(4)}?#%"


@asynccontextmanager
async def losing_the_first_reply(url):
    """A proxy that lets the first request through, and hangs up instead of answering it."""
    target, lost = urlsplit(url), []

    async def copy(reader, writer, replies=False):
        while data := await reader.read(65536):
            if replies and not lost:
                lost.append(data)
                break
            writer.write(data)
        writer.close()

    async def forward(reader, writer):
        back, onward = await asyncio.open_connection(target.hostname, target.port)
        await asyncio.gather(copy(reader, onward), copy(back, writer, replies=True))

    async with await asyncio.start_server(forward, "127.0.0.1") as server:
        yield f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
    assert lost


async def test_a_whole_turn_goes_through_a_gateway_with_the_same_types(stack, session_id):
    own = {"session_id": session_id, "catalog": f"kit-{secrets.token_hex(4)}"}
    skill = PushedSkill("tides", "Predict the tides of a harbour", body="Read the table.")
    async with Client(stack.url) as remote, stack.client() as direct:
        report = await remote.push_catalog(
            Push(catalog=own["catalog"], source="k", skills=(skill,))
        )
        assert report.added == 1
        found = await remote.search("harbour tides", **own, user_id="ann", tags=("beta",))
        assert found.matches[0].key == "tides"
        loaded = await remote.load("tides", **own, search_id=found.search_id)
        assert "Read the table." in loaded.text
        assert (await remote.use("tides", **own, event_id="u")).event_id == "u"
        scored = await remote.score_turn(session_id, "太好了，我很开心！", event_id="t", turn=1)
        assert (scored.dominant, scored.event_id, scored.turn) == ("pleasant", "t", 1)
        assert await remote.session(session_id) == await direct.session(session_id)
        assert (await direct.records(session_id)).records[0]["user_id"] == "ann"

        catalog = {"catalog": own["catalog"]}
        assert await remote.lookup(["tides"], **catalog) == await direct.lookup(
            ["tides"], **catalog
        )
        assert [each.key for each in (await remote.listing(**catalog)).items] == ["tides"]
        plan = await remote.plan(session_id, **catalog, profile="harbour tides")
        assert (await remote.acknowledge(session_id, plan.plan_id)).mounted == plan.mount
        await direct.remove_catalog(own["catalog"])


async def test_whatever_has_a_route_works_through_a_gateway(stack, session_id):
    catalog, child = f"kit-{secrets.token_hex(4)}", f"{session_id}/child"
    async with Client(stack.url, settings=stack.settings) as remote, stack.client() as direct:
        synced = await remote.sync_catalog(EXAMPLES / "skills", catalog=catalog)
        page = await remote.catalog_items(catalog, sort="name", limit=2)
        assert page == await direct.catalog_items(catalog, sort="name", limit=2)
        assert synced.added > len(page.items) == 2
        for name in ("intents", "models", "routing", "widget", "catalogs"):
            assert await getattr(remote, name)() == await getattr(direct, name)(), name

        said = {"session_id": session_id, "catalog": catalog, "skill": "slow-query"}
        ids = [(await remote.feedback(text, **said)).event_id for text in ("tides", "moons")]
        assert {each.id for each in (await remote.withdraw(*ids)).corrections} == set(ids)

        did = {"calls": [{"tool": "Bash", "outcome": "error"}], "interrupted": True}
        scored = await remote.score_turn(session_id, "", event_id="last", user_id=session_id, **did)
        assert (scored.tools["Bash"].errors, scored.interrupted) == (1, True)
        async with aclosing(remote.follow(session_id, last=1)) as updates:
            told = {each.kind: each.data for each in [await anext(updates) for _ in range(3)]}
        assert told["record"]["event_id"] == "last"
        assert told["session"] == await direct.session(session_id)
        assert await remote.rate(session_id, "good", event_id="r") == "r"
        assert (await remote.session_token(session_id, seconds=60)).session_id == session_id
        assert (await remote.fork(session_id, child)).session_id == child
        assert (await remote.erase(child)).records > 0
        assert (await remote.erase_user(session_id)).sessions == 1
        assert (await remote.remove_catalog(catalog)).removed == synced.added
        with pytest.raises(InvalidInput, match="`profile` needs Redis"):
            await remote.select_model("small", profile="plain")


def test_a_forked_process_uses_the_sync_client_and_exits(stack):
    script = """
import os, sys
from turnstream import SyncClient
client = SyncClient(sys.argv[1])
client.routing()
if os.fork():
    sys.exit(os.wait()[1])
print(client.routing().mode)
"""
    command = [sys.executable, "-c", script, stack.url]
    ran = subprocess.run(command, env=environment(stack.settings), capture_output=True, timeout=60)
    assert (ran.returncode, ran.stdout) == (0, b"routed\n")


@pytest.mark.parametrize(
    "call",
    [
        lambda client: client.session(".."),
        lambda client: client.fork("nobody"),
        lambda client: client.report(0),
        lambda client: client.load("no-such-skill"),
        lambda client: client.publish_turn("", "hello"),
        lambda client: client.search("tides", tags=("x" * 65,)),
    ],
)
async def test_errors_are_the_same_either_way(stack, call):
    errors = []
    for client in (Client(stack.url), stack.client()):
        async with client:
            with pytest.raises((NotFound, InvalidInput)) as raised:
                await call(client)
        errors.append((raised.type, raised.value.problem))
    assert errors[0] == errors[1]


async def test_a_retry_keeps_its_event_id_and_so_counts_once(stack, session_id):
    async with losing_the_first_reply(stack.url) as url, Client(url) as client:
        event_id = await client.publish_turn(session_id, "Done.")
        await client.score_turn(session_id, "Done again.", event_id="last")
    async with stack.client() as direct:
        records = (await direct.records(session_id)).records
    assert [record["event_id"] for record in records] == [event_id, "last"]


async def test_the_token_is_sent_and_a_missing_worker_is_a_timeout(settings):
    async with gateway(replace(settings, token="sesame")) as http:
        async with Client(str(http.base_url), token="wrong") as client:
            with pytest.raises(Unauthorized):
                await client.publish_turn("s", "hello")
        async with Client(str(http.base_url), token="sesame") as client:
            assert await client.publish_turn("s", "hello", event_id="e") == "e"
            with pytest.raises(NoAnswer):
                await client.search("tides", timeout=0.1)


async def test_what_is_not_a_gateway_is_named():
    with pytest.raises(InvalidInput, match="not a gateway's URL"):
        Client("http://host:port")
    async with Client(f"http://me:hunter2@127.0.0.1:{free_port()}") as client:
        with pytest.raises(Unavailable, match=r"cannot reach the gateway at 127\.0\.0\.1"):
            await client.search("tides", timeout=0.2)
        with pytest.raises(InvalidInput, match="needs Redis"):
            await client.rebuild()
    with ScriptedLlm(Garbage()) as other:
        async with Client(other.url) as client:
            with pytest.raises(Unavailable, match="no turnstream gateway"):
                await client.search("tides", timeout=0.5)


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("through", ["redis", "gateway"])
def test_a_client_survives_many_event_loops_and_leaves_nothing_open(stack, session_id, through):
    client = Client(stack.url) if through == "gateway" else stack.client()
    gc.collect()
    open_files = len(os.listdir("/dev/fd"))  # noqa: PTH208
    for turn in range(4):
        assert asyncio.run(client.score_turn(session_id, "Done.", turn=turn)).turn == turn
        assert asyncio.run(client.intent("帮我写一个排序函数")).llm_skipped != "no_worker"
    assert len(os.listdir("/dev/fd")) <= open_files  # noqa: PTH208


@pytest.mark.parametrize("through", ["redis", "gateway"])
def test_threads_share_one_sync_client(stack, session_id, through):
    url = stack.url if through == "gateway" else None
    with SyncClient(url, settings=stack.settings) as client, ThreadPoolExecutor(8) as threads:
        scored = threads.map(lambda n: client.score_turn(session_id, "Done.", turn=n), range(24))
        assert [each.turn for each in scored] == list(range(24))
        assert client.session(session_id).emotion.turns == 24
        with pytest.raises(NotFound):
            client.session("nobody")
    assert "turnstream" not in [thread.name for thread in threading.enumerate()]


async def test_the_sync_client_has_every_method_and_works_inside_a_loop(stack, session_id):
    for name, method in inspect.getmembers(Client, inspect.isfunction):
        if not name.startswith("_") and name != "close":
            assert inspect.signature(getattr(SyncClient, name)) == inspect.signature(method)
    with SyncClient(settings=stack.settings) as client:
        client.publish_turn(session_id, "Done.", event_id="e")
        await eventually(lambda: client.session(session_id))
        update = next(each for each in client.follow(session_id) if each.kind == "record")
        assert update.data["event_id"] == "e"


async def test_the_gateways_own_rules_answer_while_it_is_down(client, settings):
    await client.sync_intents({"refund": Intent(keywords=("退款", "refund"))})
    async with gateway(settings) as http:
        remote = Client(str(http.base_url))
        before = await remote.intent("我要退款")
    async with remote:
        after = await remote.intent("我要退款")
        assert (after.intent, after.llm_skipped) == ("refund", "no_worker")
        assert after.intents_version == before.intents_version
        prompted = await remote.prompt("s", "I want a refund")
        assert prompted.intent.intent == "refund"
        assert prompted.missing == ("turn", "intent", "search")
        with pytest.raises(InvalidInput):
            await remote.prompt("s", " ")


async def test_a_prompt_that_is_retried_counts_once(stack, session_id):
    async with losing_the_first_reply(stack.url) as url, Client(url) as client:
        prompted = await client.prompt(session_id, "my postgres query is slow", timeout=30)
        await client.score_turn(session_id, "Add an index.", turn=prompted.turn)
        session = await client.session(session_id)
    assert prompted.matches[0].key == "slow-query"
    assert (session.user_emotion.turns, session.intent.requests) == (1, 1)
