"""What the first release's `connect` had users paste into Claude Code's and Codex's files."""

import json
import sys
from pathlib import Path

from tests.support.skill_files import write

EVENTS = ("SessionStart", "UserPromptSubmit", "Stop")


def _parts(host, url, catalog, skills):
    address = f"{url}/v1/hooks/{host}?agent_id={host}&catalog={catalog}"
    curl = f"curl -sf -m 60 -H 'Content-Type: application/json' --data-binary @- '{address}'"
    command = f'{curl} -H "Authorization: Bearer $TURNSTREAM_TOKEN" || true'
    options = {"url": url, "agent-id": host, "catalog": catalog, "skills": skills}
    arguments = ["mcp", *(f"--{name}={value}" for name, value in options.items())]
    program = str(Path(sys.executable).with_name("turnstream"))
    return address, {"type": "command", "command": command, "timeout": 61}, program, arguments


def paste_claude_code(project, url, catalog, skills, own_overrides):
    address, curl, program, arguments = _parts("claude-code", url, catalog, skills)
    http = {"type": "http", "url": address, "timeout": 60, "allowedEnvVars": ["TURNSTREAM_TOKEN"]}
    http["headers"] = {"Authorization": "Bearer $TURNSTREAM_TOKEN"}
    hooks = {event: [{"hooks": [curl if event == "SessionStart" else http]}] for event in EVENTS}
    allow = [f"mcp__turnstream__capability_{verb}" for verb in ("search", "load")]
    overrides = {path.name: "user-invocable-only" for path in skills.iterdir()} | own_overrides
    settings = {"hooks": hooks, "permissions": {"allow": allow}, "skillOverrides": overrides}
    write(project / ".claude/settings.json", json.dumps(settings, indent=2))
    server = {"command": program, "args": arguments}
    write(project / ".mcp.json", json.dumps({"mcpServers": {"turnstream": server}}, indent=2))


def paste_codex(config, url, catalog, skills):
    _, curl, program, arguments = _parts("codex", url, catalog, skills)
    hooks = {event: [{"hooks": [curl]}] for event in EVENTS}
    write(config.with_name("hooks.json"), json.dumps({"hooks": hooks}, indent=2))
    write(
        config,
        f"mcp_optional_startup_grace_ms = 10000\n{config.read_text()}\n[mcp_servers.turnstream]\n"
        f'command = "{program}"\nargs = {json.dumps(arguments)}\nenv_vars = ["TURNSTREAM_TOKEN"]\n'
        "\n[skills]\ninclude_instructions = false\n",
    )
