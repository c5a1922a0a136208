"""Hooks, through a real gateway, Redis and workers."""

import asyncio
from dataclasses import replace

import pytest

from tests.support import transcripts as t
from tests.support.llm import Say, ScriptedLlm
from tests.support.redis_server import RedisServer
from tests.support.running import eventually, gateway, working
from tests.support.sent import waiting_events
from tests.support.skill_files import EXAMPLES
from turnstream import Client
from turnstream.contract.intent import Intent
from turnstream.history.publishing import Publisher
from turnstream.history.sources import conversations
from turnstream.hosts.hooks import prompt_deadline
from turnstream.intent.worker import IntentService
from turnstream.settings import Settings
from turnstream.skills.worker import SkillsService

SLOW_QUERY = "my postgres query is slow, help me read the explain plan"


@pytest.fixture
def settings(settings):
    """A busy machine must not decide what a hook answers."""
    return replace(settings, hook_timeout=30)


@pytest.fixture
async def http(settings):
    async with gateway(settings) as http:
        yield http


@pytest.fixture
async def skills(settings, client):
    await client.sync_catalog(EXAMPLES)
    async with working(SkillsService, settings):
        yield


async def send(http, event, host="claude-code", params=None, **fields):
    payload = {"hook_event_name": event, "session_id": "s/1", "cwd": "/", "transcript_path": None}
    response = await http.post(f"/v1/hooks/{host}", json=payload | fields, params=params)
    assert response.status_code == 200, response.text
    return response.json()


async def context(http, event="UserPromptSubmit", **fields):
    reply = await send(http, event, **fields)
    if reply:
        text = reply["hookSpecificOutput"]["additionalContext"]
        assert reply == {"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}}
        return text
    return None


async def waiting_turns(client):
    return [(turn["role"], turn["text"]) for turn in await waiting_events(client, "s/1")]


@pytest.mark.parametrize(("host", "field"), [("claude-code", "prompt_id"), ("codex", "turn_id")])
async def test_a_redelivered_reply_counts_once_and_two_real_ones_twice(http, client, host, field):
    for turn in ("a", "a", "b", "a"):
        assert await send(http, "Stop", host, last_assistant_message="Done.", **{field: turn}) == {}
    assert await waiting_turns(client) == [("assistant", "Done.")] * 2


async def test_without_a_turn_id_each_prompt_begins_a_new_turn_on_any_gateway(
    http, client, settings
):
    async with gateway(settings) as other:
        for _ in range(2):
            await send(http, "UserPromptSubmit", prompt="")
            await send(http, "Stop", last_assistant_message="Done.")
            await send(other, "Stop", last_assistant_message="Done.")
    assert len(await waiting_turns(client)) == 2


async def test_a_turn_that_another_hook_prolonged_has_two_replies(http, client):
    for again in (False, True):
        await send(http, "Stop", prompt_id="a", last_assistant_message="好", stop_hook_active=again)
    assert len(await waiting_turns(client)) == 2


async def test_events_with_nothing_for_us_are_answered_and_publish_nothing(http, client):
    assert await send(http, "Stop", "codex", last_assistant_message=None) == {}
    assert await send(http, "Stop", last_assistant_message=" \n") == {}
    assert await send(http, "SubagentStop", last_assistant_message="Done.") == {}
    assert await send(http, "UserPromptSubmit", prompt="") == {}
    assert await waiting_turns(client) == []


async def test_a_payload_that_is_no_hook_is_refused_by_name(http):
    response = await http.post("/v1/hooks/codex", json={"hook_event_name": "Stop"})
    assert response.status_code == 400
    assert "session_id" in response.json()["error"]["message"]
    payload = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "prompt": "x" * 2**21}
    assert (await http.post("/v1/hooks/codex", json=payload)).status_code == 413


async def test_a_prompt_gets_what_clearly_fits_and_otherwise_nothing(http, client, skills):
    assert "- slow-query: " in await context(http, prompt=SLOW_QUERY)
    assert "- 周报: " in await context(http, prompt="帮我写一下这周的周报")
    assert await context(http, prompt="thanks, that is all for today") is None
    assert await context(http, prompt=SLOW_QUERY, params={"catalog": "another"}) is None


async def test_the_intents_capabilities_come_first_and_native_mode_adds_nothing(
    http, client, settings, skills
):
    capabilities = ("no-such-skill", "release-notes")
    await client.sync_intents({"db": Intent(keywords=("postgres",), capabilities=capabilities)})
    async with working(IntentService, settings):
        lines = (await context(http, prompt=SLOW_QUERY)).splitlines()[1:]
        assert [line.split(":")[0] for line in lines] == ["- release-notes", "- slow-query"]

        await client.set_routing("native")
        assert await context(http, prompt=SLOW_QUERY) is None
        assert await context(http, "SessionStart") is None
    records = (await client.records("s/1")).records
    routed = [(r["intent"], r["path"]) for r in records if r["type"] == "intent_routed"]
    assert routed == [("db", "stream")] * 2


async def test_a_redelivered_prompt_gets_the_same_answer_and_is_recorded_once(http, client, skills):
    answers = [await context(http, prompt=SLOW_QUERY, prompt_id="a") for _ in range(2)]
    assert answers[0] == answers[1] is not None
    assert (await client.session("s/1")).skills.totals.searches == 1


async def test_the_users_own_turns_are_scored_unless_that_is_off(settings, client, skills):
    for scores, text in ((True, "我好难过"), (False, "I am so sad")):
        async with gateway(replace(settings, hook_scores_user=scores)) as http:
            await send(http, "UserPromptSubmit", prompt=text, prompt_id="a")
    assert await waiting_turns(client) == [("user", "我好难过")]


async def test_session_start_lists_what_the_agent_keeps_using(http, client, skills):
    assert "capability_search" in await context(http, "SessionStart")
    for session in "abc":
        await client.load("slow-query", session_id=session, agent_id="ada")

    async def listed_and_warm():
        text = await context(http, "SessionStart", params={"agent_id": "ada"})
        found = await client.search("slow-query", agent_id="ada")
        return "- slow-query: " in text and found.matches[0].warm

    await eventually(listed_and_warm)


async def test_a_path_that_allows_the_llm_waits_for_it(settings, client, skills):
    await client.sync_intents({"ship": Intent("Releasing", capabilities=("release-notes",))})
    with ScriptedLlm(Say('{"intent": "ship"}')) as llm:
        opened = replace(settings, intent_mode="llm", llm_base_url=llm.url, llm_model="scripted")
        opened = replace(opened, hook_intent_path="chat")
        async with working(IntentService, opened), gateway(opened) as http:
            assert "- release-notes: " in await context(http, prompt="out the door it goes")


def test_the_deadline_is_300_ms_plus_the_llms_where_the_path_reaches_it():
    llm = Settings(intent_mode="llm", llm_base_url="http://127.0.0.1:1", llm_model="x")
    assert Settings().hook_scores_user
    assert prompt_deadline(Settings()) == prompt_deadline(llm) == 0.3
    assert prompt_deadline(replace(llm, intent_llm_in_stream=True)) == 6.3


async def test_every_hook_is_answered_with_no_worker_and_with_no_redis(settings, tmp_path, caplog):
    async def all_hooks(http):
        fields = {"prompt": "secret words", "last_assistant_message": "secret words"}
        events = ("SessionStart", "UserPromptSubmit", "Stop")
        return await asyncio.gather(*(send(http, event, **fields) for event in events))

    with RedisServer(tmp_path) as redis:
        async with gateway(replace(settings, redis_url=redis.url, hook_timeout=0.3)) as http:
            assert await all_hooks(http) == [{}, {}, {}]
            redis.kill()
            assert await all_hooks(http) == [{}, {}, {}]
    assert "left undone" in caplog.text
    assert "secret words" not in caplog.text


@pytest.mark.parametrize(
    ("host", "typed"), [("claude-code", "/周报 now"), ("codex", "用$周报 $HOME")]
)
async def test_a_whole_turn_shares_its_ids_and_a_typed_skill_is_a_use(
    http, client, skills, host, typed
):
    await send(http, "UserPromptSubmit", host, prompt=typed, turn_id="t1")
    await send(http, "Stop", host, last_assistant_message="好了", turn_id="t1")

    async def used():
        return [r["key"] for r in (await client.records("s/1")).records if r["type"] == "used"]

    assert await eventually(used) == ["周报"]
    records = (await client.records("s/1")).records
    assert {(record["turn"], record["agent_id"]) for record in records} == {("t1", host)}
    turns = await waiting_events(client, "s/1")
    assert [(turn["turn"], turn["agent_id"]) for turn in turns] == [("t1", host)] * 2


async def test_two_replies_of_one_length_with_no_turn_id_are_two(http, client):
    for reply in ("Done.", "Oops!", "Oops!"):
        await send(http, "Stop", last_assistant_message=reply)
    assert await waiting_turns(client) == [("assistant", "Done."), ("assistant", "Oops!")]


async def test_what_no_person_typed_is_no_turn_and_gets_no_suggestion(http, client, skills):
    assert (
        await context(http, prompt=f"<task-notification>{SLOW_QUERY}</task-notification>") is None
    )
    await send(http, "UserPromptSubmit", "codex", prompt="# Open tabs\n## My request:\n不对")
    assert await waiting_turns(client) == [("user", "不对")]


def claude_codes_session(ids):
    """Each hook, with the rows that the transcript has gained by then."""

    def prompt(name, text, before=()):
        fields = {"prompt_id": name} if ids else {}
        return "UserPromptSubmit", {"prompt": text, **fields}, list(before)

    def said(name, text):
        return t.user(text, **({"promptId": name} if ids else {}))

    first = [said("a", "fix it"), *t.call("Bash", failed=True), *t.refused("Edit", "wrong file")]
    second = [said("b", "go on"), *t.call("Read"), t.interruption()]
    return [
        prompt("a", "fix it"),
        ("Stop", {"last_assistant_message": "Fixed."}, [*first, t.assistant("Fixed.")]),
        prompt("b", "go on"),
        prompt("c", "go on", second),
        ("SessionEnd", {}, [said("c", "go on"), *t.refused("Bash"), t.interruption()]),
    ]


def codexs_session():
    wrapped = "# Context from my IDE setup:\n## My request for Codex:\nfix it"
    first = t.codex_turn("a", wrapped, "Fixed.", *t.codex_call("c", "Exit code: 1"))
    aborted = t.codex_event(type="turn_aborted", reason="interrupted")
    return [
        (
            "UserPromptSubmit",
            {"prompt": wrapped, "turn_id": "a"},
            [t.codex_meta("s/1", cwd="/src/shop")],
        ),
        ("Stop", {"last_assistant_message": "Fixed.", "turn_id": "a"}, first),
        (
            "UserPromptSubmit",
            {"prompt": "more", "turn_id": "b"},
            t.codex_turn("b", "more", "")[:-2],
        ),
        ("Interrupt", {"turn_id": "b"}, [aborted]),
    ]


@pytest.mark.parametrize(
    ("host", "hooks", "turns"),
    [
        ("claude-code", claude_codes_session(ids=True), 8),
        ("claude-code", claude_codes_session(ids=False), 8),
        ("codex", codexs_session(), 4),
    ],
    ids=["claude", "older claude", "codex"],
)
async def test_a_live_session_ends_up_as_its_published_transcript(
    http, client, settings, skills, tmp_path, monkeypatch, host, hooks, turns
):
    # On a busy machine, a prompt would overtake the interrupted turn before it.
    for module in ("hosts", "gateway"):
        monkeypatch.setattr(f"turnstream.{module}.hooks.CATCH_UP_SECONDS", 60)

    async def outcome(client):
        events = await waiting_events(client, "s/1")
        ids = list(dict.fromkeys(event["turn"] for event in events))
        fields = ("role", "text", "calls", "interrupted", "in_order")
        return [
            (ids.index(e["turn"]), e["tags"][-1], *(e[name] for name in fields)) for e in events
        ]

    async def publish(client):
        publisher = Publisher(client)
        await publisher.publish(conversations(host, path, pytest.fail), pytest.fail)
        return publisher.done.turns

    path, rows = tmp_path / "transcript.jsonl", []
    for event, fields, written in hooks:
        rows += written
        t.save(path, rows, 1_790_000_000, sessionId="s/1", cwd="/src/shop")
        await send(http, event, host, transcript_path=str(path), cwd="/src/shop", **fields)
    live = await outcome(client)
    assert await publish(client) == 0
    assert await outcome(client) == live
    async with Client(settings=replace(settings, namespace=f"{settings.namespace}-past")) as other:
        assert await publish(other) == turns
        assert await outcome(other) == live
    assert live[0][1] == "project:shop"


async def test_a_hook_takes_neither_a_forks_copies_nor_another_sessions_file(
    http, client, tmp_path
):
    rows = [t.user("old"), t.assistant("Old."), t.user("new"), t.assistant("New.")]
    for session_id, reply in (("another", "Mine."), ("s/1", "New.")):
        path = t.save(tmp_path / "t.jsonl", rows, 1_790_000_000, sessionId=session_id)
        await send(http, "Stop", transcript_path=str(path), last_assistant_message=reply)
    assert [text for _, text in await waiting_turns(client)] == ["Mine.", "new", "New."]
