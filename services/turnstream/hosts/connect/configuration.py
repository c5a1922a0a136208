"""What each host's files need. The token is named, never written out."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import yaml

from turnstream.history import claude_code, codex
from turnstream.hosts.claude_code import state_file
from turnstream.hosts.connect.entries import ALLOWED_TOOLS, SERVER, Entry
from turnstream.hosts.hooks import HOOK_TOOL

TOKEN = "TURNSTREAM_TOKEN"

_PLUGINS = Path(__file__).parents[1]
# What DSH waits beyond the gateway's own deadline, for the network.
_MARGIN_SECONDS = 0.2
# The server keeps its own deadlines. The host's is for a server that hangs.
_LEAST_HOOK_SECONDS = 30
# For a moved server's start, and for the servers beside it that set no limit.
_CALL_MARGIN_SECONDS = 300
# With this share of the context window for its list, Claude Code lists skills by name alone.
_NAMES_ONLY = 0.0001
_WHERE = ("cwd", "transcript_path")


@dataclass(frozen=True, kw_only=True)
class Wiring:
    """The defaults are enough to take a configuration out."""

    project: Path | None = None
    """None connects the user, in every project."""
    url: str = ""
    local: bool = False
    """The gateway is the `up` of this home, which a host may start."""
    home: Path = Path()
    """Where `up` leaves its token."""
    agent_id: str = ""
    catalog: str = ""
    deadline: float = 0
    """For a prompt, in seconds."""
    program: str = ""
    arguments: Sequence[str] = ()
    """Of the stdio server."""
    variables: Sequence[str] = ()
    """What the stdio server needs of the host's environment."""
    longest_call: float = 0
    """The most seconds that a moved server allows one of its tools."""
    plugin_options: Mapping[str, Any] = field(default_factory=dict)
    """Further options of the DSH plugin."""

    def server(self) -> dict[str, Any]:
        return {"command": self.program, "args": list(self.arguments)}

    def hook(self, event: str, *fields: str, matcher: str | None = None) -> Entry:
        """Each field of the host's event goes to the server under its last name."""
        named = ("hook_event_name", "session_id", *fields)
        handler = {
            "type": "mcp_tool",
            "server": SERVER,
            "tool": HOOK_TOOL,
            "input": {name.rpartition(".")[2]: f"${{{name}}}" for name in named},
            "timeout": max(_LEAST_HOOK_SECONDS, math.ceil(2 * self.deadline)),
        }
        group = {"matcher": matcher} if matcher else {}
        return Entry(("hooks", event), {**group, "hooks": [handler]}, listed=True)


def claude_code_files(wiring: Wiring) -> dict[Path, list[Entry]]:
    reply = ("last_assistant_message", "stop_hook_active", "context_window.context_window_size")
    settings = [
        wiring.hook("SessionStart", matcher="compact"),
        wiring.hook("UserPromptSubmit", "prompt_id", "prompt", *_WHERE),
        wiring.hook("PostToolUse", "prompt_id", "tool_input.skill", matcher="Skill"),
        wiring.hook("Stop", "prompt_id", *reply, *_WHERE),
        wiring.hook("SessionEnd", "transcript_path"),
        *(Entry(("permissions", "allow"), tool, listed=True) for tool in ALLOWED_TOOLS),
        Entry(("skillListingBudgetFraction",), _NAMES_ONLY),
    ]
    server = [Entry(("mcpServers", SERVER), {**wiring.server(), "alwaysLoad": True})]
    if (project := wiring.project) is None:
        user = claude_code.user_folder()
        return {user / "settings.json": settings, state_file(): server}
    approval = Entry(("enabledMcpjsonServers",), SERVER, listed=True)
    return {
        project / ".claude/settings.local.json": [*settings, approval],
        project / ".mcp.json": server,
    }


def codex_files(wiring: Wiring) -> dict[Path, list[Entry]]:
    folder = wiring.project / ".codex" if wiring.project else codex.user_folder()
    server = wiring.server() | {
        "env_vars": list(dict.fromkeys([TOKEN, "CODEX_HOME", *wiring.variables])),
        "startup_timeout_sec": 60,
        # Codex would otherwise keep the tools behind its own tool search.
        "omit_tools_from": ["deferred"],
    }
    if wiring.longest_call:
        # Each moved server's own limit is kept by the bridge. Codex's must not come first.
        server["tool_timeout_sec"] = math.ceil(wiring.longest_call) + _CALL_MARGIN_SECONDS
    return {
        folder / "hooks.json": [
            wiring.hook("SessionStart"),
            wiring.hook("UserPromptSubmit", "turn_id", "prompt", *_WHERE),
            wiring.hook("Stop", "turn_id", "last_assistant_message", "stop_hook_active", *_WHERE),
        ],
        folder / "config.toml": [
            # Codex would otherwise begin a turn without a server that takes a second to start.
            Entry(("mcp_optional_startup_grace_ms",), 10_000),
            Entry(("mcp_servers", SERVER), server),
            Entry(("skills", "include_instructions"), False),
        ],
    }


FILES = {"claude-code": claude_code_files, "codex": codex_files}


def dsh_file() -> Path:
    return Path(os.environ.get("DSH_HOME") or "~/.dsh").expanduser() / "cordis.patch.yml"


def dsh_rows(wiring: Wiring) -> str:
    config = {
        "url": wiring.url,
        "home": str(wiring.home),
        "agentId": wiring.agent_id,
        "catalog": wiring.catalog,
        "perProject": True,
        "promptTimeoutMs": round((wiring.deadline + _MARGIN_SECONDS) * 1000),
        **wiring.plugin_options,
    }
    widget = {"url": wiring.url, "home": str(wiring.home)}
    rows = [
        {"id": SERVER, "name": str(_PLUGINS / "dsh-plugin.mjs"), "config": config},
        {"id": f"{SERVER}-widget", "name": str(_PLUGINS / "dsh-widget.mjs"), "config": widget},
    ]
    return yaml.safe_dump([{"insert": rows}], sort_keys=False, allow_unicode=True)


def mcp_servers(wiring: Wiring) -> tuple[dict[str, Any], dict[str, Any]]:
    """For any other MCP host: over stdio, and over HTTP."""
    query = urlencode({"agent_id": wiring.agent_id, "catalog": wiring.catalog})
    stdio = wiring.server() | ({} if wiring.local else {"env": {TOKEN: f"${{{TOKEN}}}"}})
    http = {
        "type": "http",
        "url": f"{wiring.url}/mcp?{query}",
        "headers": {"Authorization": f"Bearer ${{{TOKEN}}}"},
    }
    return {"mcpServers": {SERVER: stdio}}, {"mcpServers": {SERVER: http}}
