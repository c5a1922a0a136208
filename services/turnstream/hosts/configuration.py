"""Each host's configuration, ready to paste. The token is named, never written out."""

import json
import math
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import yaml

from turnstream.contract.hosts import Step

_DSH_PLUGIN = str(Path(__file__).with_name("dsh-plugin.mjs"))
_DSH_WIDGET = str(Path(__file__).with_name("dsh-widget.mjs"))
_TOKEN = "TURNSTREAM_TOKEN"
_EVENTS = ("SessionStart", "UserPromptSubmit", "Stop")
# What a host waits beyond the gateway's own deadline, for the network.
_MARGIN_SECONDS = 0.2
_LOSES_TURNS = "Hooks keep no queue: a turn that ends while the gateway is down is not scored."


@dataclass(frozen=True, kw_only=True)
class Wiring:
    url: str
    agent_id: str
    catalog: str
    has_token: bool
    deadline: float
    """The gateway's, for a prompt, in seconds."""
    program: str
    skill_folders: Sequence[Path]
    skill_names: Sequence[str]
    server_files: Sequence[Path]

    def address(self, path: str) -> str:
        return f"{self.url}{path}?{urlencode({'agent_id': self.agent_id, 'catalog': self.catalog})}"

    @property
    def patience(self) -> int:
        return math.ceil(self.deadline + _MARGIN_SECONDS)

    def curl(self, host: str) -> dict[str, Any]:
        words = ["curl", "-sf", "-m", str(self.patience), "-H", "Content-Type: application/json"]
        words += ["--data-binary", "@-", self.address(f"/v1/hooks/{host}")]
        token = f' -H "Authorization: Bearer ${_TOKEN}"' if self.has_token else ""
        command = f"{shlex.join(words)}{token} || true"
        return {"type": "command", "command": command, "timeout": self.patience + 1}

    def stdio_arguments(self) -> list[str]:
        options = [("url", self.url), ("agent-id", self.agent_id), ("catalog", self.catalog)]
        options += [("skills", str(path)) for path in self.skill_folders]
        options += [("servers", str(path)) for path in self.server_files]
        return ["mcp", *(f"--{name}={value}" for name, value in options)]

    def stdio_server(self) -> str:
        server: dict[str, Any] = {"command": self.program, "args": self.stdio_arguments()}
        if self.has_token:
            server["env"] = {_TOKEN: f"${{{_TOKEN}}}"}
        return _json({"mcpServers": {"turnstream": server}})


def _dsh(wiring: Wiring) -> list[Step]:
    config = {
        "url": wiring.url,
        "agentId": wiring.agent_id,
        "catalog": wiring.catalog,
        "promptTimeoutMs": round((wiring.deadline + _MARGIN_SECONDS) * 1000),
    }
    rows = [
        {"id": "turnstream", "name": _DSH_PLUGIN, "config": config},
        {"id": "turnstream-widget", "name": _DSH_WIDGET, "config": {"url": wiring.url}},
    ]
    return [
        Step(
            "Add these rows. The plugin pushes DSH's skills and MCP tools by itself.",
            "$DSH_HOME/cordis.patch.yml",
            yaml.safe_dump([{"insert": rows}], sort_keys=False, allow_unicode=True).rstrip(),
        ),
        Step(
            "The plugin stops DSH listing the same skills, by hiding the `skill` tool (tool-skill) "
            "from each routed session. The cost: the model searches before it reads a skill that "
            "is not listed. `/name` still works, and in native mode or an outage DSH lists them "
            "all again. To undo, remove the rows."
        ),
        Step(
            "The second row shows the mood widget in `dsh web`. For it, start turnstream with that "
            "page's origin: --allowed-origins http://127.0.0.1:3080."
        ),
    ]


def _claude_code(wiring: Wiring) -> list[Step]:
    http = {
        "type": "http",
        "url": wiring.address("/v1/hooks/claude-code"),
        "timeout": wiring.patience,
    }
    if wiring.has_token:
        http |= {"headers": {"Authorization": f"Bearer ${_TOKEN}"}, "allowedEnvVars": [_TOKEN]}
    settings = {
        # Claude Code runs no HTTP hook at SessionStart.
        "hooks": _hooks(http) | {"SessionStart": [{"hooks": [wiring.curl("claude-code")]}]},
        "permissions": {
            "allow": [f"mcp__turnstream__capability_{verb}" for verb in ("search", "load")]
        },
        "skillOverrides": dict.fromkeys(wiring.skill_names, "user-invocable-only"),
    }
    return [
        Step(f"Merge in the hooks. {_LOSES_TURNS}", ".claude/settings.json", _json(settings)),
        Step("Add the MCP server, which syncs the skills.", ".mcp.json", wiring.stdio_server()),
        Step(
            "`skillOverrides` stops Claude Code listing the same skills; add a line for each new "
            "one. The cost: the model reads these skills as text, so their `allowed-tools`, "
            "`context` and hooks apply only when you type /name. To undo, or for native mode, "
            "remove `skillOverrides`."
        ),
        _about_servers(wiring),
    ]


def _codex(wiring: Wiring) -> list[Step]:
    # A JSON string or list of strings is TOML too.
    table = {"command": wiring.program, "args": wiring.stdio_arguments()}
    if wiring.has_token:
        table["env_vars"] = [_TOKEN]
    rows = [f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in table.items()]
    config = ["[mcp_servers.turnstream]", *rows, "", "[skills]", "include_instructions = false"]
    return [
        Step(
            f"Merge in the hooks, then trust them with /hooks in Codex. {_LOSES_TURNS}",
            "~/.codex/hooks.json",
            _json({"hooks": _hooks(wiring.curl("codex"))}),
        ),
        Step(
            "Put this above the first [table]. Without it, Codex begins a turn without the tools "
            "of any server that takes over a second to start.",
            "~/.codex/config.toml",
            "mcp_optional_startup_grace_ms = 10000",
        ),
        Step(
            "Add the MCP server, which syncs the skills.", "~/.codex/config.toml", "\n".join(config)
        ),
        Step(
            "`include_instructions = false` stops Codex listing any skill. The cost: the model "
            "finds only those in the `--skills` folders above, by searching; $name still works. "
            "To undo, or for native mode, remove that line."
        ),
        _about_servers(wiring),
    ]


def _mcp(wiring: Wiring) -> list[Step]:
    server: dict[str, Any] = {"type": "http", "url": wiring.address("/mcp")}
    if wiring.has_token:
        server["headers"] = {"Authorization": f"Bearer ${{{_TOKEN}}}"}
    return [
        Step(
            "Over stdio, which syncs this machine's sources and goes on working in an outage.",
            "the host's MCP configuration",
            wiring.stdio_server(),
        ),
        Step(
            "Or over HTTP, after `turnstream catalog sync PATH --catalog "
            f"{shlex.quote(wiring.catalog)}`.",
            "the host's MCP configuration",
            _json({"mcpServers": {"turnstream": server}}),
        ),
        Step(
            "To stop the host listing the same skills, move them to a folder that it does not "
            "read, and name that with --skills. The cost: the host's own commands for them go, "
            "and the model must search. To undo, move them back."
        ),
        _about_servers(wiring),
    ]


def _about_servers(wiring: Wiring) -> Step:
    move = (
        "Remove the servers of the --servers file from the host's own configuration"
        if wiring.server_files
        else "To route MCP tools too, move their servers to a file that the host does not read, "
        "and run this again with --servers FILE"
    )
    return Step(
        f"{move}. The cost: the host then approves capability_call as one tool, so narrow it with "
        "--allow=SERVER/TOOL. To undo, put the servers back."
    )


def _hooks(handler: dict[str, Any]) -> dict[str, Any]:
    return {event: [{"hooks": [handler]}] for event in _EVENTS}


def _json(document: object) -> str:
    return json.dumps(document, indent=2, ensure_ascii=False)


STEPS: dict[str, Callable[[Wiring], list[Step]]] = {
    "dsh": _dsh,
    "claude-code": _claude_code,
    "codex": _codex,
    "mcp": _mcp,
}
