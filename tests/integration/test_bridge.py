"""What passes between a host and a moved server. Both are real, and on either protocol."""

import asyncio
import json
import os
import sys
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

import anyio
import mcp_types as types
import pytest
from mcp import Client

from tests.support import mcp_plain_server
from tests.support.running import eventually
from tests.support.skill_files import write
from turnstream.hosts import tools
from turnstream.hosts.bridge.servers import Call, Servers

both_protocols = pytest.mark.parametrize("mode", ["legacy", "auto"])


@asynccontextmanager
async def over_streams(server):
    to_server, from_host = anyio.create_memory_object_stream(10)
    to_host, from_server = anyio.create_memory_object_stream(10)
    options = server.create_initialization_options()
    with to_server, from_host, to_host, from_server:
        serving = asyncio.create_task(server.run(from_host, to_host, options))
        yield from_server, to_server
        serving.cancel()
        await asyncio.gather(serving, return_exceptions=True)


@pytest.fixture
def bridged(tmp_path):
    @asynccontextmanager
    async def start(faults="", mode="legacy", limits=None, **abilities):
        plain = {"command": sys.executable, "args": ["-S", mcp_plain_server.__file__]}
        listed = {"plain": {**plain, "env": {"FAULTS": faults}, **(limits or {})}}
        changed = asyncio.Event()
        servers = Servers([write(tmp_path / "s.json", json.dumps(listed))], [], 60, changed.set)

        async def answer(context, _, arguments):
            return await servers.call(tools.read_arguments(arguments, Call), context)

        server = tools.mcp_server([tools.CALL], answer)
        server.middleware.append(servers.watch)
        try:
            async with Client(over_streams(server), mode=mode, **abilities) as host:

                async def call(name, fails=False, **options):
                    asked = {"server": "plain", "name": name}
                    result = await host.call_tool("capability_call", asked, **options)
                    assert result.is_error == fails, result.content
                    return result.content[0].text if fails else json.loads(result.content[0].text)

                async def names():
                    return [tool.name for tool in (await servers.tools())["plain"]]

                yield SimpleNamespace(
                    host=host, servers=servers, call=call, names=names, changed=changed
                )
        finally:
            await servers.close()

    return start


async def test_a_server_gets_the_hosts_environment_and_folder_but_not_our_token(
    bridged, monkeypatch
):
    for name in ("SSH_AUTH_SOCK", "GITHUB_TOKEN", "TURNSTREAM_TOKEN"):
        monkeypatch.setenv(name, "given")
    async with bridged() as bridge:
        state = await bridge.call("state")
    assert state["env"]["SSH_AUTH_SOCK"] == state["env"]["GITHUB_TOKEN"] == "given"
    assert "TURNSTREAM_TOKEN" not in state["env"]
    assert (state["cwd"], state["host"]) == (str(Path.cwd()), {})


async def test_an_error_reaches_the_model_and_only_a_dead_server_is_started_again(bridged):
    async with bridged() as bridge:
        first = (await bridge.call("state"))["pid"]
        assert await bridge.call("fail", fails=True) == 'MCP error -32000: over quota\n{"wait": 3}'
        assert "not a valid result" in await bridge.call("garble", fails=True)
        assert (await bridge.call("quit"))["pid"] == first

        def is_gone():
            with suppress(ProcessLookupError):
                return os.kill(first, 0)
            return True

        await eventually(is_gone)
        await asyncio.sleep(0.05)
        assert (await bridge.call("state"))["pid"] != first


async def test_odd_tools_an_empty_cursor_a_banner_and_an_old_sdk_cost_nothing_else(bridged, caplog):
    async with bridged("odd cursor banner old") as bridge:
        assert await bridge.names() == [*mcp_plain_server.NAMES, "pay", "bare", "untyped"]
        assert (await bridge.call("bare"))["calls"] == ["bare"]
        assert bridge.servers.instructions == {"plain": "Be brief."}
        assert "no such tool" in await bridge.call("widget", fails=True)
    assert not any(record.exc_info for record in caplog.records)


@pytest.mark.parametrize("faults", ["cursor frail", "zero", "draft"])
async def test_a_server_that_is_careless_about_the_protocol_can_still_be_called(bridged, faults):
    async with bridged(faults) as bridge:
        first = await bridge.call("state")
        assert (await bridge.call("state"))["pid"] == first["pid"]


async def test_a_result_with_only_structured_content_is_passed_on(bridged):
    async with bridged("odd") as bridge:
        asked = {"server": "plain", "name": "untyped"}
        result = await bridge.host.call_tool("capability_call", asked)
    assert (result.is_error, result.structured_content) == (False, {"sum": 3})


@both_protocols
async def test_progress_reaches_the_host_and_its_cancellation_the_server(bridged, mode):
    reported = asyncio.Queue()

    async def progress(*report):
        reported.put_nowait(report)

    async with bridged(mode=mode) as bridge:
        waiting = asyncio.create_task(bridge.call("wait", progress_callback=progress))
        assert await reported.get() == (1, 2, "half")
        waiting.cancel()

        async def cancelled():
            return (await bridge.call("state")).get("cancelled")

        await eventually(cancelled)


async def test_a_call_is_stopped_at_its_servers_own_time_limit(bridged):
    async with bridged(limits={"tool_timeout_sec": 0.5}) as bridge:
        assert "tool_timeout_sec, 0.5 s" in await bridge.call("wait", fails=True)
        assert (await bridge.call("state"))["cancelled"]


@both_protocols
async def test_a_server_asks_the_user_and_is_told_the_roots(bridged, mode):
    roots = ["file:///work/a"]

    async def list_roots(_):
        return types.ListRootsResult(roots=[types.Root(uri=uri) for uri in roots])

    async def elicit(_, question):
        return types.ElicitResult(action="accept", content={"colour": question.message})

    async with bridged(
        mode=mode, list_roots_callback=list_roots, elicitation_callback=elicit
    ) as bridge:

        async def knows_the_roots():
            return (await bridge.call("state")).get("roots") == roots

        await bridge.names()
        await eventually(knows_the_roots)
        assert (await bridge.call("ask"))["content"] == {"colour": "Which colour?"}
        roots[0] = "file:///work/b"
        assert (await bridge.call("roots"))["roots"] == [{"uri": "file:///work/b"}]
        if mode == "legacy":
            await bridge.host.session.send_notification(types.RootsListChangedNotification())
            await eventually(knows_the_roots)


@both_protocols
async def test_a_tool_that_needs_approval_runs_only_when_the_user_agrees(bridged, mode):
    answers, questions = ["decline", "accept"], []

    async def elicit(_, question):
        questions.append(question.message)
        return types.ElicitResult(action=answers.pop(0))

    async with bridged(mode=mode, elicitation_callback=elicit) as bridge:
        assert "did not approve" in await bridge.call("pay", fails=True)
        assert (await bridge.call("pay"))["calls"] == ["pay"]
    assert questions == ["Run pay of the server plain with {}?"] * 2
    async with bridged(mode=mode) as bridge:
        assert "needs the user's approval" in await bridge.call("pay", fails=True)
        assert (await bridge.call("state"))["calls"] == ["state"]


async def test_a_changed_list_of_tools_is_read_again(bridged):
    async with bridged() as bridge:
        assert "sprout" not in await bridge.names()
        await bridge.call("grow")
        await bridge.changed.wait()
        assert "sprout" in await bridge.names()
        assert (await bridge.call("sprout"))["calls"] == ["grow", "sprout"]
