"""MCP over HTTP and over stdio, with the official client and a real server behind it."""

import json
import os
import secrets
import sys
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from tests.support import mcp_notes_server
from tests.support.redis_server import free_port
from tests.support.running import COMMAND, PATIENCE, command, environment, eventually, gateway
from tests.support.skill_files import EXAMPLES
from turnstream.hosts import tools
from turnstream.message.text import estimate_tokens

SECRET = "correct-horse-battery"
NOTES = {"command": sys.executable, "args": [mcp_notes_server.__file__]}


@pytest.fixture
def catalog():
    return secrets.token_hex(4)


@pytest.fixture
def servers_file(tmp_path):
    servers = {
        "notes": NOTES | {"env": {"NOTES_KEY": "${NOTES_KEY}"}},
        "broken": {"command": str(tmp_path / "missing")},
    }
    (path := tmp_path / "servers.json").write_text(json.dumps({"mcpServers": servers}))
    return path


@asynccontextmanager
async def over_http(url, headers=None, **options):
    async with (
        httpx2.AsyncClient(headers=headers, trust_env=False, timeout=60) as http,
        Client(streamable_http_client(url, http_client=http), **options) as host,
    ):
        yield host


def over_stdio(variables, *arguments):
    return Client(
        StdioServerParameters(
            command=COMMAND[0],
            args=[*COMMAND[1:], "mcp", *map(str, arguments)],
            env=variables | {"NOTES_KEY": SECRET, "TURNSTREAM_MCP_TIMEOUT": str(PATIENCE)},
        )
    )


async def said(host, verb, *, fails=False, **arguments):
    result = await host.call_tool(f"capability_{verb}", arguments)
    assert result.is_error == fails, result.content
    return result.content[0].text


async def save(host, text, **options):
    return await said(
        host, "call", server="notes", name="save_note", arguments={"text": text}, **options
    )


def test_the_two_tools_cost_about_200_tokens_and_the_plugin_describes_them_alike():
    both = (tools.SEARCH, tools.LOAD)
    assert 120 < sum(estimate_tokens(tool.description) for tool in both) < 220
    whole = [[tool.name, tool.description, tool.input_schema] for tool in both]
    assert estimate_tokens(json.dumps(whole, separators=",:")) <= 300
    plugin = Path(tools.__file__).with_name("dsh-plugin.mjs").read_text()
    assert all(tool.description in plugin.replace('" +\n      "', "") for tool in both)


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_a_client_with_no_session_still_teaches_the_ranker_across_replicas(
    stack, catalog, mode
):
    async with stack.client() as client, gateway(stack.settings) as other:
        await client.sync_catalog(EXAMPLES, catalog=catalog)
        async with over_http(f"{stack.url}/mcp?catalog={catalog}", mode=mode) as host:
            listed = [tool.name for tool in (await host.list_tools()).tools]
            assert listed == ["capability_search", "capability_load"]
            assert "1. slow-query" in await said(host, "search", query="my postgres query is slow")
        async with over_http(f"{other.base_url}/mcp?catalog={catalog}", mode=mode) as host:
            assert "Skill: slow-query" in await said(host, "load", name="Slow Query", ref=None)
            await said(host, "load", name="周报")
        totals = (await client.catalog_items(catalog)).totals
    assert (totals.searches, totals.loads, totals.loads_from_search) == (1, 2, 1)


async def test_arguments_name_the_session_but_never_override_what_the_host_fixed(stack):
    headers = {"X-Turnstream-Session": quote("会话/header")}
    async with over_http(f"{stack.url}/mcp", headers) as host, stack.client() as client:
        await said(host, "search", query="写周报")
        await said(host, "load", name="周报", session_id="")
        await said(host, "search", query="write release notes", session_id="by-argument")
        totals = (await client.session("会话/header")).skills.totals
        assert (totals.searches, totals.loads_from_search) == (2, 1)
    async with over_http(f"{stack.url}/mcp?catalog=empty") as host, stack.client() as client:
        others = {"catalog": "default", "agent_id": "eve", "session_id": "by-argument"}
        assert "周报" not in await said(host, "search", query="写周报", **others)
        await said(host, "load", name="周报", fails=True, **others)
        (record,) = (await client.records("by-argument")).records
        assert (record["catalog"], record.get("agent_id")) == ("empty", None)


async def test_a_model_is_told_what_it_got_wrong(stack):
    async with over_http(f"{stack.url}/mcp") as host:
        assert "`query`" in await said(host, "search", fails=True)
        assert "scope" in await said(host, "search", query="x", scope="everything", fails=True)
        assert "nearest are: slow-query" in await said(host, "load", name="slow-qeury", fails=True)
        assert "no such tool" in await said(host, "call", server="a", name="b", fails=True)


async def test_mcp_is_behind_the_token_and_stdio_can_use_it(stack, catalog):
    async with gateway(replace(stack.settings, token="sesame")) as http:
        assert (await http.post("/mcp", json={})).status_code == 401
        async with over_http(f"{http.base_url}/mcp", {"Authorization": "Bearer sesame"}) as host:
            assert "周报" in await said(host, "search", query="写周报")

        variables = {"PATH": os.environ["PATH"], "TURNSTREAM_TOKEN": "sesame"}
        options = ["--url", http.base_url, "--skills", EXAMPLES, "--catalog", catalog]
        async with over_stdio(variables, *options, "--session-id", catalog) as host:
            assert len((await host.list_tools()).tools) == 2
            assert "1. release-notes" in await said(host, "search", query="write release notes")
            text = await said(host, "load", name="release-notes", ref="references/template.md")
    assert (EXAMPLES / "release-notes/references/template.md").read_text().strip() in text
    assert stack.http.get(f"/v1/sessions/{catalog}").json()["skills"]["totals"]["loads"] == 1


async def test_a_tool_is_found_read_and_called_and_its_secret_stays_local(
    stack, servers_file, catalog
):
    options = ["--servers", servers_file, "--catalog", catalog, "--session-id", catalog]
    async with over_stdio(environment(stack.settings), *options) as host, stack.client() as client:
        assert "1. mcp__notes__save_note" in await said(host, "search", query="save a note")
        loaded = await said(host, "load", name="mcp__notes__save_note")
        assert 'capability_call(server="notes", name="save_note"' in loaded
        assert "- text (string, required)" in loaded
        assert await save(host, "一") == f"1 saved, signed with a key of {len(SECRET)} letters"
        assert (await save(host, "二")).startswith("2 saved")
        assert "needs some text" in await save(host, "", fails=True)

        async def funnel_is_complete():
            totals = (await client.session(catalog)).skills.totals
            return (totals.loads_from_search, totals.uses, totals.failures) == (1, 2, 1)

        await eventually(funnel_is_complete)

        call = {"server": "notes", "name": "burn_notebook"}
        assert "stopped" in await said(host, "call", **call, fails=True)
        assert (await save(host, "after a crash")).startswith("1 saved")
        broken = await said(host, "call", server="broken", name="x", fails=True)
        assert "cannot be started" in broken

    stored = b"".join(path.read_bytes() for path in stack.settings.home.rglob("*.aof"))
    assert b"save_note" in stored
    assert SECRET.encode() not in stored


async def test_with_no_pipeline_local_sources_are_searched_by_words_and_the_allow_list_holds(
    servers_file,
):
    # The host's own file names turnstream too, which must not start itself for ever.
    document = json.loads(servers_file.read_text())
    arguments = [*COMMAND[1:], "mcp", "--servers", str(servers_file)]
    variables = {"TURNSTREAM_HOME": str(servers_file.parent)}
    document["mcpServers"]["self"] = {"command": COMMAND[0], "args": arguments, "env": variables}
    servers_file.write_text(json.dumps(document))

    options = ["--servers", servers_file, "--skills", EXAMPLES, "--allow", "notes/save_*"]
    options += ["--allow", "self", "--url", f"http://127.0.0.1:{free_port()}"]
    async with over_stdio({}, *options) as host:
        found = await said(host, "search", query="保存笔记")
        assert "of 6 matched" in found
        assert "1. mcp__notes__save_note" in found
        assert "unreachable" in found
        assert "Skill: 周报" in await said(host, "load", name="周报")
        assert (await save(host, "offline")).startswith("1 saved")

        await said(host, "load", name="burn_notebook", fails=True)
        call = {"server": "notes", "name": "burn_notebook"}
        assert "allow-list" in await said(host, "call", **call, fails=True)
        unknown = await said(host, "call", server="other", name="x", fails=True)
        assert "the servers are: notes, self" in unknown


def test_a_bad_servers_file_stops_the_command_with_one_line(settings, tmp_path):
    (path := tmp_path / "servers.json").write_text('{"mcpServers": {')
    result = command(settings, "mcp", "--servers", path, stdin="")
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr == f"error: {path} is not valid JSON at line 1\n"
