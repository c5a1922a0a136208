"""A host's configuration as text to merge by hand, and what its user should know."""

import json
import shlex
from pathlib import Path

from turnstream.contract.hosts import Step
from turnstream.hosts.connect.configuration import FILES, TOKEN, Wiring, dsh_rows, mcp_servers
from turnstream.hosts.connect.documents import JsonDocument, TomlDocument
from turnstream.hosts.connect.entries import Before, Editor

NOTES = {
    "claude-code": (
        "Claude Code now lists skills by name alone, and the model finds their descriptions by "
        "searching. The cost: a skill that turnstream does not read, such as one from --add-dir, "
        "is known only by its name. Restart Claude Code.",
    ),
    "codex": (
        "Codex now lists no skills. The cost: the model must search for one, although $name still "
        "works. Restart Codex, and trust the three new hooks with /hooks.",
    ),
    "dsh": (
        "The plugin pushes DSH's skills and MCP tools, and hides DSH's own list of them from each "
        "routed session. The cost: the model searches before it reads a skill that is not listed. "
        "`/name` still works, and in native mode or an outage DSH lists them all again.",
        "The second row shows the mood widget in `dsh web`. For it, start turnstream with that "
        "page's origin: --allowed-origins http://127.0.0.1:3080.",
    ),
    "mcp": (
        "To stop the host listing the same skills, move them to a folder that it does not read, "
        "and name that with --skills. The cost: the host's own commands for them go, and the model "
        "must search. To undo, move them back.",
    ),
}
MOVED_SERVERS = (
    "Remove the servers of the --servers file from the host's own configuration. The host then "
    "approves capability_call as one tool, so narrow it with --allow SERVER/TOOL."
)


def file_steps(host: str, wiring: Wiring) -> list[Step]:
    if host == "dsh":
        return [Step("Add these rows.", "$DSH_HOME/cordis.patch.yml", dsh_rows(wiring).rstrip())]
    if host == "mcp":
        stdio, http = (
            json.dumps(server, indent=2, ensure_ascii=False) for server in mcp_servers(wiring)
        )
        file = "the host's MCP configuration"
        before = f"`turnstream catalog sync PATH --catalog {shlex.quote(wiring.catalog)}`"
        before += f" and `export {TOKEN}=$(turnstream token)`" * wiring.local
        return [
            Step("Over stdio, which syncs your sources and works in an outage.", file, stdio),
            Step(f"Or over HTTP, after {before}.", file, http),
        ]
    steps = []
    for path, entries in FILES[host](wiring).items():
        document = (TomlDocument if path.suffix == ".toml" else JsonDocument)("")
        Editor(document, Before()).connect(entries, again=False)
        says = "Merge this in." + " Its first line goes above any [table]." * (
            path.suffix == ".toml"
        )
        steps.append(Step(says, shown(path), document.text.strip()))
    return steps


def shown(path: Path) -> str:
    if path.is_relative_to(Path.home()):
        return f"~/{path.relative_to(Path.home())}"
    return str(path)
