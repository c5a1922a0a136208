import json
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.support.skill_files import write
from turnstream.contract.codec import encode
from turnstream.contract.errors import InvalidInput
from turnstream.skills.catalog.sources import read_local, read_path
from turnstream.skills.catalog.sources.mcp_config import read_servers

SERVER = str(Path(__file__).parents[1] / "support" / "mcp_tools_server.py")
SECRET = "s3cret-marker"


def config(folder, **servers):
    return write(folder / ".mcp.json", json.dumps({"mcpServers": servers}))


@pytest.fixture(scope="module")
def http_server():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    process = subprocess.Popen([sys.executable, SERVER, str(port)], env={"KEY": SECRET})
    while process.poll() is None:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                break
        time.sleep(0.05)
    yield f"http://127.0.0.1:{port}/mcp"
    process.kill()
    process.wait()


async def test_servers_give_every_page_of_their_tools_and_no_secret(
    tmp_path, http_server, monkeypatch
):
    monkeypatch.setenv("API_KEY", SECRET)
    path = config(
        tmp_path,
        local={"command": sys.executable, "args": [SERVER], "env": {"LOOP": "${API_KEY}"}},
        remote={"url": http_server, "headers": {"Authorization": "Bearer ${API_KEY}"}},
        refused={"url": f"{http_server}?key={SECRET}"},
        missing={"command": f"/no/such/{SECRET}"},
    )
    reading = await read_path(path)
    source = reading.source()
    assert [entry.key for entry in source.entries] == [
        f"mcp__{server}__{tool}"
        for server in ("local", "remote")
        for tool in ("add", "subtract", "multiply")
    ]
    assert [skip.origin for skip in source.skipped] == [f"{path}#refused", f"{path}#missing"]
    assert SECRET.encode() not in encode(source) + b"".join(reading.blobs.values())

    config(tmp_path, local={"command": sys.executable, "args": ["-c", "input(); input(); input()"]})
    later = (await read_path(path, source, server_timeout=0.5)).source()
    assert later.entries == source.entries[:3]
    assert "did not answer in time" in later.skipped[0].reason


async def test_a_server_that_asks_for_oauth_is_named_and_fails_a_sync_of_it_alone(
    client, tmp_path, http_server
):
    wrong = {"url": http_server, "headers": {"Authorization": "Bearer wrong"}}
    path = config(tmp_path, a={"url": http_server}, b=wrong)
    report = await client.sync_catalog(path)
    assert report.failed_sources == (str(path),)
    assert "needs an OAuth sign-in" in report.skipped[0].reason
    assert "answered HTTP 401" in report.skipped[1].reason


async def test_a_configuration_that_was_not_named_starts_nothing(tmp_path):
    started = tmp_path / "started"
    servers = json.dumps({"mcpServers": {"a": {"command": "touch", "args": [str(started)]}}})
    write(tmp_path / "mcp.json", servers)
    found = await read_local([tmp_path])
    assert not started.exists()
    assert "only if you name the file" in found.skipped[0].reason


@pytest.mark.parametrize("wrap", ["{}", '{{"tools": {}}}', '{{"result": {{"tools": {}}}}}'])
async def test_a_saved_list_is_named_after_its_file_and_survives_a_bad_tool(tmp_path, wrap):
    tools = [{"name": "ping", "description": None, "inputSchema": {"type": "object"}}, {"x": 1}]
    found = await read_local([write(tmp_path / "net.json", wrap.format(json.dumps(tools)))])
    assert found.items["mcp__net__ping"].body == '{"type":"object"}'
    assert "tool 2" in found.skipped[0].reason


def test_vs_code_comments_and_variables_are_understood(tmp_path):
    text = """{ // servers
      "servers": {
        "a": {"command": "run", "args": ["${workspaceFolder}/x", 80, "${UNSET_X:-dev}"],},
        "b": {"url": "${input:address}"}, "c": {"command": "${UNSET_X}"}}}"""
    servers = read_servers(write(tmp_path / ".vscode/mcp.json", text))
    assert servers.usable[0].args == (f"{tmp_path}/x", "80", "dev")
    assert "only VS Code" in servers.unusable["b"]
    assert "UNSET_X is not set" in servers.unusable["c"]


def test_codex_switches_and_tokens_are_honoured(tmp_path, monkeypatch):
    monkeypatch.setenv("TOKEN_X", SECRET)
    text = """
    [mcp_servers.a]
    url = "https://tools.example/mcp"
    bearer_token_env_var = "TOKEN_X"
    http_headers = { X-Team = "red" }
    enabled_tools = ["read", "write"]
    disabled_tools = ["write"]
    [mcp_servers.off]
    command = "run"
    enabled = false
    """
    servers = read_servers(write(tmp_path / "config.toml", text))
    [server] = servers.usable
    assert server.headers == {"X-Team": "red", "Authorization": f"Bearer {SECRET}"}
    assert [tool for tool in ("read", "write", "other") if server.offers(tool)] == ["read"]
    assert servers.disabled == {"off": "the server is disabled"}
    assert SECRET not in repr(servers)


def test_dsh_rows_are_read_and_their_scripts_never_run(tmp_path):
    text = """
- id: other
  config: {key: !!js process.exit(1)}
- insert:
  - name: "@deepseek-ai/dsh-mcp-client"
    config: {serverName: a, transport: stdio, command: run, cwd: tools}
  - name: "@deepseek-ai/dsh-mcp-client"
    config:
      serverName: b
      command: run
      env: {KEY: !!js process.env.KEY}
"""
    servers = read_servers(write(tmp_path / "cordis.patch.yml", text))
    assert [(server.name, server.cwd) for server in servers.usable] == [("a", tmp_path / "tools")]
    assert "never evaluated" in servers.unusable["b"]


@pytest.mark.parametrize("name", ["a.json", "a.yml", "a.toml"])
def test_a_broken_configuration_is_named_by_line_and_not_quoted(tmp_path, name):
    with pytest.raises(InvalidInput, match="line 2") as refused:
        read_servers(write(tmp_path / name, f'\n{{"key": "{SECRET}" ]'))
    assert SECRET not in str(refused.value)
