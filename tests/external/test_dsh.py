"""The plugin in the real DeepSeek Harness, configured by `turnstream connect`: `make test-dsh`."""

import json
import re
import secrets
import socket
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import replace

import httpx
import pytest
import yaml
from playwright.sync_api import expect

from tests.support import mcp_notes_server
from tests.support.browser import chromium
from tests.support.dsh import Dsh
from tests.support.many_skills import TARGET, TARGET_PROMPT, tokens, write_many_skills
from tests.support.redis_server import free_port
from tests.support.running import COMMAND, PATIENCE, command, environment, process, up
from tests.support.skill_files import write_skill
from tests.support.streaming_model import Call, StreamingModel
from turnstream.machine.running import find_running
from turnstream.settings import Settings

pytestmark = pytest.mark.timeout(900)

TOKEN = "sesame"
WEB_PORT = free_port()
WEB = f"http://127.0.0.1:{WEB_PORT}"
SETTINGS = {"token": TOKEN, "allowed_origins": WEB, "hook_timeout": 30}
HAPPY, SAD = "I am so happy, this is wonderful!", "I am so sad."
LOAD = Call("capability_load", {"name": TARGET})


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    with up(Settings(home=tmp_path_factory.mktemp("home")), **SETTINGS) as stack:
        stack.http.headers["Authorization"] = f"Bearer {TOKEN}"
        yield stack


@pytest.fixture(scope="module")
def dsh(tmp_path_factory):
    with StreamingModel() as model:
        dsh = Dsh(tmp_path_factory.mktemp("user"), model, {"TURNSTREAM_TOKEN": TOKEN})
        write_many_skills(dsh.skills)
        yield dsh


def connected(stack, *options, patient=True):
    """What `connect` prints, for an agent and a catalogue of its own."""
    name = secrets.token_hex(4)
    printed = stack.command("connect", "dsh", "--agent-id", name, "--catalog", name, *options)
    patch = yaml.safe_load(printed.stdout)
    if patient:
        waits = ("promptTimeoutMs", "startTimeoutMs", "toolTimeoutMs")
        patch[0]["insert"][0]["config"] |= dict.fromkeys(waits, PATIENCE * 1000)
    return yaml.safe_dump(patch), name


def until(check):
    deadline = time.monotonic() + 2 * PATIENCE
    while time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            if value := check():
                return value
        time.sleep(0.2)
    raise AssertionError("it never happened")


def records(stack, session_id, kind):
    found = stack.http.get(f"/v1/sessions/{session_id}/records").json().get("records", [])
    return [record for record in found if record["type"] == kind]


def replies(stack, session_id):
    return [turn for turn in records(stack, session_id, "turn_scored") if turn["role"] != "user"]


def last_session(stack):
    return stack.http.get("/v1/sessions").json()["sessions"][0]["session_id"]


def tool_names(request):
    return {tool["function"]["name"] for tool in request["tools"]}


def test_200_skills_cost_a_fifth_or_less_and_a_skill_that_is_loaded_again_warms(stack, dsh):
    bare = tokens(dsh.run("- {id: tool-skill, disabled: true}\n", TARGET_PROMPT)[0])
    alone = tokens(dsh.run("", TARGET_PROMPT)[0])

    patch, agent = connected(stack)
    search = Call("capability_search", {"query": "feed a sourdough starter"})
    first, searched, loaded = dsh.run(patch, TARGET_PROMPT, search, LOAD, HAPPY)
    assert f"1. {TARGET}" in searched["messages"][-1]["content"]
    assert "Equal weights of rye and water." in loaded["messages"][-1]["content"]
    assert f"- {TARGET}: " in json.dumps(first["messages"][1:])
    assert TARGET not in first["messages"][0]["content"]

    session = last_session(stack)
    (turn,) = until(lambda: replies(stack, session))
    everything = stack.http.get(f"/v1/sessions/{session}/records").json()["records"]
    assert {(record["turn"], record["agent_id"]) for record in everything} == {(1, agent)}
    assert [r["role"] for r in records(stack, session, "turn_scored")] == ["user", "assistant"]
    assert (turn["turn"], turn["dominant"], turn["length"]) == (1, "pleasant", len(HAPPY))
    assert turn["tools"] == {"capability_search": {"calls": 1}, "capability_load": {"calls": 1}}
    assert (turn["host"], turn["tags"]) == ("dsh", ["project:work"])
    (load,) = records(stack, session, "loaded")
    assert (load["key"], load["agent_id"], bool(load["search_id"])) == (TARGET, agent, True)
    assert len(records(stack, session, "intent_routed")) == 1

    dsh.run(patch, TARGET_PROMPT, LOAD, "Done.")
    later, searched = dsh.run(patch, TARGET_PROMPT, search, "Done.")
    assert f"- {TARGET}: " in later["messages"][0]["content"]
    assert ", warm)" in searched["messages"][-1]["content"]
    plan = stack.http.post("/v1/plan", json={"agent_id": agent, "catalog": agent}).json()
    assert (plan["warm"], plan["mount"]) == ([TARGET], []), "the mount was acknowledged"

    routed = max(tokens(first), tokens(later))
    check = stack.http.get("/v1/catalog/check", params={"catalog": agent}).json()
    reported = check["prompt_tokens"]["saved"]
    print(f"\ndsh: {alone} tokens alone, {routed} routed; reported as saved: {reported}")
    print(f"with no skills at all: {bare}")
    assert routed - bare <= (alone - bare) / 5
    assert reported == pytest.approx(alone - routed, rel=0.1)
    assert (check["routed_prompts"], check["tokens_saved"]) == (3, 3 * reported)


def test_an_mcp_tool_is_hidden_until_loaded_and_a_typed_skill_still_works(stack, dsh):
    patch, _ = connected(stack)
    config = {"serverName": "notes", "transport": "stdio", "command": sys.executable}
    config["args"] = [mcp_notes_server.__file__]
    row = {"id": "notes", "name": "@deepseek-ai/dsh-mcp-client", "config": config}
    tool = "mcp__notes__save_note"
    steps = Call("capability_load", {"name": "save_note"}), Call(tool, {"text": "rye"}), "Saved."
    first, loaded, called = dsh.run(
        patch + yaml.safe_dump([{"insert": [row]}]), f"/{TARGET}", *steps
    )

    assert "Equal weights of rye and water." in json.dumps(first)
    assert not {tool, "skill"} & tool_names(first)
    assert tool_names(loaded) - tool_names(first) == {tool}
    assert "1 saved" in called["messages"][-1]["content"]
    used = records(stack, last_session(stack), "used")
    assert [(record["key"], record["ok"]) for record in used] == [(TARGET, True), (tool, True)]


def test_a_call_that_fails_is_counted_as_an_error(stack, dsh):
    failing = Call("bash", {"command": "exit 3", "description": "Fail"})
    dsh.run(connected(stack)[0], "hi", failing, Call("capability_load", {"name": "none"}), "No.")
    (turn,) = until(lambda: replies(stack, last_session(stack)))
    assert turn["tools"] == {
        tool: {"calls": 1, "errors": 1} for tool in ("bash", "capability_load")
    }


def test_a_projects_own_skills_go_into_a_catalogue_of_its_own(stack, dsh):
    skill = write_skill(dsh.home / "work/.dsh/skills", "of-the-project", body="Only here.")
    patch, name = connected(stack)
    try:
        requests = dsh.run(
            patch, "hi", Call("capability_load", {"name": "of-the-project"}), "Done."
        )
    finally:
        skill.unlink()
    assert "Only here." in requests[-1]["messages"][-1]["content"]
    (load,) = records(stack, last_session(stack), "loaded")
    assert load["catalog"] == f"{name}:{dsh.home / 'work'}"


def test_a_stopped_up_is_started_and_meanwhile_dsh_lists_its_own_skills(dsh, tmp_path):
    settings = Settings(home=tmp_path)
    variables = {"DSH_HOME": str(tmp_path / "dsh"), "TURNSTREAM_PORT": str(free_port())}
    connect = [*COMMAND, "connect", "dsh", "--write"]
    subprocess.run(connect, env=environment(settings) | variables, check=True)
    try:
        assert_left_alone(dsh.run((tmp_path / "dsh/cordis.patch.yml").read_text(), "hi")[0])
        until(lambda: find_running(tmp_path))
    finally:
        command(settings, "down")


def assert_left_alone(request):
    assert "skill" in tool_names(request)
    assert "capability_" not in json.dumps(request)
    assert "audit-kafka" in json.dumps(request)


def test_native_mode_leaves_the_prompt_alone_and_still_scores_the_turn(stack, dsh):
    stack.http.put("/v1/routing", json={"mode": "native"})
    try:
        assert_left_alone(dsh.run(connected(stack)[0], TARGET_PROMPT, SAD)[0])
    finally:
        stack.http.put("/v1/routing", json={"mode": "routed"})
    assert until(lambda: replies(stack, last_session(stack)))[0]["dominant"] == "sad"


def test_a_gateway_that_never_answers_costs_the_turn_nothing_but_the_deadlines(stack, dsh):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        patch, _ = connected(stack, "--url", url, patient=False)
        assert_left_alone(dsh.run(patch, TARGET_PROMPT)[0])


def test_the_web_page_shows_the_open_sessions_mood_through_an_outage_and_a_fork(stack, dsh):
    port = free_port()
    patch, _ = connected(stack, "--url", f"http://127.0.0.1:{port}")

    def gateway():
        settings = replace(stack.settings, home=dsh.home / "gateway")
        return process(settings, "gateway", "--port", port, **SETTINGS)

    def ask(method, **payload):
        message = {"type": "client-request", "rpcId": "1", "method": method, "payload": payload}
        response = httpx.post(
            f"{WEB}/api/{method}", json=message, trust_env=False, timeout=PATIENCE
        )
        return response.is_success and response.json()["result"].get("value")

    def converse(session, *steps):
        dsh.model.script(*steps)
        ask(
            "session.prompt",
            sessionId=session,
            mode="queue",
            content=[{"type": "text", "text": "hi"}],
        )
        until(lambda: not dsh.model.steps)
        return dsh.model.requests

    def moods(session):
        return [record["dominant"] for record in replies(stack, session)]

    def is_up():
        return httpx.get(f"http://127.0.0.1:{port}/readyz", trust_env=False).is_success

    with dsh.start(patch, "--no-open", "--port", str(WEB_PORT), profile="web") as web:
        try:
            with gateway():
                until(is_up)
                parent = until(lambda: ask("session.create", cwd=str(dsh.home / "work")))[
                    "sessionId"
                ]
                (request,) = converse(parent, HAPPY)
                assert "audit-kafka" not in json.dumps(request)
                assert "200 skills" in request["messages"][0]["content"]
                until(lambda: moods(parent) == ["pleasant"])

            _, afterwards = converse(parent, LOAD, SAD)
            assert "skill" in tool_names(afterwards)
            assert "audit-kafka" in json.dumps(afterwards)
            child = ask("session.fork", sessionId=parent, atSeq=0)["sessionId"]

            with gateway(), chromium() as browser:
                until(lambda: moods(parent) == ["pleasant", "sad"])
                until(lambda: moods(child) == ["pleasant"])
                assert_the_widget_follows(browser, parent, child, dsh.home / "web.png")
        finally:
            web.terminate()


def assert_the_widget_follows(browser, parent, child, screenshot):
    opened = {"name": "dsh.sessions.current", "value": json.dumps({"sessionId": parent})}
    stored = {"origins": [{"origin": WEB, "localStorage": [opened]}]}
    page = browser.new_context(locale="en-US", storage_state=stored).new_page()
    page.set_default_timeout(PATIENCE * 1000)
    page.goto(WEB, wait_until="commit")
    monitor = page.locator("emotion-monitor")
    expect(monitor).to_have_attribute("session", parent)
    expect(monitor.locator(".badge")).to_contain_text(re.compile("Sad|Pleasant"))
    page.screenshot(path=screenshot)
    page.get_by_role("treeitem", selected=False).last.click()
    expect(monitor).to_have_attribute("session", child)
    expect(monitor.locator(".badge")).to_contain_text("Pleasant")
    assert TOKEN not in page.content()
