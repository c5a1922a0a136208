"""`turnstream mcp HOST`, driven as a host drives it. tests/external has the real hosts."""

import json
import os
import secrets
from contextlib import asynccontextmanager

from mcp import Client as Host
from mcp import StdioServerParameters

from tests.support.running import COMMAND, PATIENCE, command, eventually
from tests.support.skill_files import write, write_skill
from turnstream import Client
from turnstream.machine import running
from turnstream.settings import Settings

PROMPT = "my sourdough starter will not rise"
ABOUT = "Feed and revive a sourdough starter that will not rise."


@asynccontextmanager
async def window(user, home, *arguments):
    (user / "project").mkdir(exist_ok=True)
    patient = [f"--mcp-timeout={PATIENCE}", "--hook-timeout=30"]
    server = StdioServerParameters(
        command=COMMAND[0],
        args=[*COMMAND[1:], "mcp", *arguments, "--per-project", f"--home={home}", *patient],
        env={"HOME": str(user), "PYTHONPATH": os.environ.get("PYTHONPATH", "")},
        cwd=user / "project",
    )
    async with Host(server) as host:
        yield host


async def hook(host, name, session, **fields):
    event = {"hook_event_name": name, "session_id": session, **fields}
    return json.loads((await host.call_tool("host_event", event)).content[0].text)


async def context(host, session, turn, prompt=PROMPT):
    reply = await hook(host, "UserPromptSubmit", session, prompt_id=turn, prompt=prompt)
    return reply.get("hookSpecificOutput", {}).get("additionalContext", "")


async def records(client, session, count):
    async def enough():
        found = (await client.records(session)).records
        return len(found) >= count and found

    return await eventually(enough)


async def test_a_conversation_is_one_session_and_follows_the_hosts_files(default_stack, tmp_path):
    stack = default_stack
    session = secrets.token_hex(4)
    write_skill(tmp_path / ".claude/skills", "sourdough", ABOUT)
    # A repository's own settings file must not redirect the user's prompts.
    write(tmp_path / "project/turnstream.toml", 'redis_url = "redis://127.0.0.1:1"')
    options = "claude-code", f"--catalog={session}"
    async with window(tmp_path, stack.settings.home, *options) as host, stack.client() as client:
        listed = (await host.list_tools()).tools
        assert [tool.meta for tool in listed] == [{"anthropic/alwaysLoad": True}] * 2
        first = await context(host, session, "t1")
        assert "1 skills and tools" in first
        assert "- sourdough: " in first
        await host.call_tool("capability_load", {"name": "sourdough", "session_id": "another"})
        reply = {"last_assistant_message": "Done.", "stop_hook_active": "false"}
        await hook(host, "Stop", session, prompt_id="t1", context_window_size="", **reply)
        turn = await records(client, session, 5)
        assert {(record["turn"], record["agent_id"]) for record in turn} == {("t1", "claude-code")}
        assert [bool(r["search_id"]) for r in turn if r["type"] == "loaded"] == [True]

        write_skill(tmp_path / "project/.claude/skills", "rye", ABOUT)
        write(tmp_path / ".claude/settings.json", '{"skillOverrides": {"sourdough": "off"}}')
        later = await context(host, session, "t2")
        assert ("- rye: " in later, "sourdough:" in later) == (True, False)
        refused = await host.call_tool("capability_load", {"name": "sourdough"})
        assert "skillOverrides" in refused.content[0].text
        assert await context(host, session, "t3", "/rye now") == ""
        (used,) = (r for r in await records(client, session, 12) if r["type"] == "used")
        assert (used["key"], used["catalog"]) == ("rye", f"{session}:{tmp_path / 'project'}")
        assert await hook(host, "Stop", "") == {}


async def test_a_host_starts_the_last_up_again_and_nothing_of_its_turn_is_lost(tmp_path):
    settings = Settings(home=tmp_path / "home")
    write_skill(tmp_path / ".agents/skills", "sourdough", ABOUT)
    try:
        started = command(settings, "up", "--detach", "--port=0", "--token=sesame")
        assert "ready: emotion, skills and intent" in started.stdout
        assert "already running" in command(settings, "up", "--detach").stdout
        assert command(settings, "down").stdout == "turnstream has stopped\n"
        assert not running.is_up(settings.home)

        async with window(tmp_path, settings.home, "codex") as host:
            reply = await hook(host, "UserPromptSubmit", "s", turn_id="t", prompt=PROMPT)
            assert "- sourdough: " in reply["hookSpecificOutput"]["additionalContext"]
            codex = {"x-codex-turn-metadata": {"session_id": "s", "turn_id": "t"}}
            await host.call_tool("capability_load", {"name": "sourdough"}, meta=codex)
            async with Client(settings=settings) as client:
                kinds = {record["type"] for record in await records(client, "s", 4)}
        assert kinds == {"turn_scored", "intent_routed", "searched", "loaded"}
        assert running.find_running(settings.home).token == "sesame"
    finally:
        command(settings, "down")


def test_a_detached_up_that_cannot_start_says_why(stack, tmp_path):
    taken = stack.url.rpartition(":")[2]
    failed = command(Settings(home=tmp_path), "up", "--detach", "--port", taken)
    assert failed.returncode == 1
    assert f"port {taken} is in use" in failed.stderr
