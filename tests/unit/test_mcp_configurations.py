"""Each host's way of writing down an MCP server."""

import json
from pathlib import Path

import pytest

from tests.support.skill_files import write
from turnstream.skills.catalog.sources.mcp_config import read_servers

RUN = {"command": "run", "args": ["-v"], "env": {"K": "${SOME_KEY}"}}


@pytest.fixture(autouse=True)
def environment(monkeypatch):
    monkeypatch.setenv("SOME_KEY", "secret")
    monkeypatch.setenv("HTTPS_PROXY", "proxy")


def read(path, document):
    return read_servers(write(path, json.dumps(document)))


@pytest.mark.parametrize(
    "document",
    [
        {"a": RUN},
        {"mcpServers": {"a": {**RUN, "env": {"K": "$SOME_KEY"}, "cwd": None}}},
        {"mcp": {"servers": {"a": {**RUN, "env": {"K": "${env:SOME_KEY}"}}}}},
        {"context_servers": {"a": {"source": "custom", **RUN}}},
        {"context_servers": {"a": {"command": {"path": "run", **RUN}}}},
        {"mcp": {"a": {"command": ["run", "-v"], "environment": {"K": "{env:SOME_KEY}"}}}},
        {"projects": {"/no/such": {"mcpServers": {"a": RUN}}}},
    ],
)
def test_every_form_gives_the_same_server(tmp_path, document):
    [server] = read(tmp_path / "servers.json", document).usable
    assert (server.name, server.command, server.args) == ("a", "run", ("-v",))
    assert (server.env["K"], server.env["HTTPS_PROXY"]) == ("secret", "proxy")


def test_codex_gives_only_the_variables_named_and_dsh_withholds_credentials(tmp_path):
    text = '[mcp_servers.a]\ncommand = "run"\nenv_vars = ["SOME_KEY", "UNSET_X"]'
    path = write(tmp_path / "config.toml", text)
    env = read_servers(path).usable[0].env
    assert ("SOME_KEY" in env, "PATH" in env, "HTTPS_PROXY" in env) == (True, True, False)
    assert read_servers(path).variables == ["SOME_KEY", "UNSET_X"]
    row = {"name": "@deepseek-ai/dsh-mcp-client", "config": {"serverName": "a", "command": "run"}}
    env = read(tmp_path / "cordis.yml", [row]).usable[0].env
    assert ("SOME_KEY" in env, "HTTPS_PROXY" in env) == (False, True)


def test_paths_and_an_env_file_are_filled_in(tmp_path):
    write(
        tmp_path / ".env", "\ufeffexport A=\"x\\ny\" # c\r\n# B=1\r\nC = p#1 # c\r\nK=old\r\nD='$x'"
    )
    args = ["~/notes", "${workspaceFolderBasename}", "echo $HOME"]
    env = {"K": "new", "HTTPS_PROXY": None}
    table = {"command": "run", "args": args, "env": env, "envFile": "${workspaceFolder}/.env"}
    lost = {"command": "run", "envFile": "gone.env"}
    servers = read(tmp_path / ".cursor/mcp.json", {"mcpServers": {"a": table, "b": lost}})
    [server] = servers.usable
    assert (server.args, server.cwd) == ((f"{Path.home()}/notes", tmp_path.name, args[2]), tmp_path)
    found = [server.env.get(name) for name in ("A", "B", "C", "D", "K", "HTTPS_PROXY")]
    assert found == ["x\ny", None, "p#1", "$x", "new", None]
    assert "gone.env" in servers.unusable["b"]


def test_a_plugins_server_runs_in_the_project_unless_it_names_a_file_beside_it(tmp_path):
    write(tmp_path / ".claude-plugin/plugin.json", "{}")
    write(tmp_path / "server.py", "")
    rooted, beside = (
        {"command": "${CLAUDE_PLUGIN_ROOT}/run"},
        {"command": "x", "args": ["server.py"]},
    )
    first, second = read(tmp_path / ".mcp.json", {"a": rooted, "b": beside}).usable
    assert (first.command, first.cwd, second.cwd) == (f"{tmp_path}/run", Path.cwd(), tmp_path)


@pytest.mark.parametrize(
    "switch", [{"disabledTools": ["drop"]}, {"excludeTools": ["drop"]}, {"includeTools": ["read"]}]
)
def test_a_tool_that_is_switched_off_is_not_offered(tmp_path, switch):
    [server] = read(tmp_path / "a.json", {"mcpServers": {"a": RUN | switch}}).usable
    assert (server.offers("read"), server.offers("drop")) == (True, False)


def test_gemini_has_its_own_addresses_variables_and_switches(tmp_path):
    listed = {"a": {"httpUrl": "https://a.test/$SOME_KEY/mcp"}, "b": {"url": "https://b.test/sse"}}
    document = {"mcpServers": {**listed, "c": RUN}, "mcp": {"excluded": ["c"]}}
    first, second = read(tmp_path / "settings.json", document).usable
    assert (first.url, first.sse, second.sse) == ("https://a.test/secret/mcp", False, True)


def test_claude_codes_own_file_gives_the_users_servers_and_this_projects(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    here = {"mcpServers": {"both": {"command": "near"}}, "disabledMcpServers": ["off"]}
    projects = {str(tmp_path): here, "/other": {"mcpServers": {"theirs": RUN}}}
    document = {"mcpServers": {"both": RUN, "mine": RUN, "off": RUN}, "projects": projects}
    servers = read(tmp_path / ".claude.json", document)
    assert [(each.name, each.command) for each in servers.usable] == [
        ("both", "near"),
        ("mine", "run"),
    ]
    assert list(servers.disabled) == ["off", "theirs"]


def test_a_server_with_oauth_settings_is_left_with_its_host(tmp_path):
    document = {"a": {"url": "https://a.test/mcp", "oauth": {"clientId": "x"}}}
    assert "OAuth" in read(tmp_path / ".mcp.json", document).unusable["a"]
