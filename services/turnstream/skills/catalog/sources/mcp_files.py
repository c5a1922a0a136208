"""Where each host keeps its MCP servers in its configuration file."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple

import json5
import yaml

from turnstream.contract.errors import InvalidInput
from turnstream.inputs.files import read_text, read_toml

# Whose rules for variables a server follows. Claude Code's are those of most hosts.
Dialect = Literal["claude-code", "codex", "dsh", "gemini"]

_DSH_PLUGIN = "@deepseek-ai/dsh-mcp-client"
_MOST_WITH_COMMENTS = 250_000
_TABLES = ("mcpServers", "servers", "mcp_servers", "context_servers", "mcp")
_WAYS_TO_REACH = ("command", "url", "httpUrl", "serverUrl")
_GEMINI_FIELDS = ("httpUrl", "includeTools", "excludeTools", "trust")


class Listed(NamedTuple):
    name: str
    table: Any
    # Why the file itself switches it off.
    off: str | None = None


class Script:
    """A `!!js` value, which only DSH may evaluate."""


class _DshLoader(yaml.SafeLoader):
    pass


for _prefix in ("tag:yaml.org,2002:js", "!"):
    _DshLoader.add_multi_constructor(_prefix, lambda *_: Script())


def read_document(path: Path) -> Any:
    """Errors give a line and never quote it, since it may hold a secret."""
    suffix = path.suffix.lower()
    if suffix == ".toml":
        return read_toml(path)
    text = read_text(path)
    form = "YAML" if suffix in (".yml", ".yaml") else "JSON"
    try:
        if form == "YAML":
            return yaml.load(text, _DshLoader)
        try:
            return json.loads(text)
        except json.JSONDecodeError as error:
            # Reading comments and trailing commas is far too slow for a long list of tools.
            if len(text) > _MOST_WITH_COMMENTS:
                raise InvalidInput(f"{path} is not valid JSON at line {error.lineno}") from None
            return json5.loads(text)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = f" at line {mark.line + 1}" if mark else ""
        raise InvalidInput(f"{path} is not valid YAML{where}") from None
    except (ValueError, RecursionError) as error:
        line = re.match(r"<string>:(\d+)", str(error))
        where = f" at line {line[1]}" if line else ""
        raise InvalidInput(f"{path} is not valid {form}{where}") from None


def listed_in(document: Any, path: Path) -> list[Listed]:
    if isinstance(document, list):
        return list(_dsh_rows(document))
    document = _mapping(document)
    if is_claude_state(document):
        return _claude_state(document)
    # VS Code's settings.json has its `servers` under `mcp`. Gemini's has switches there.
    switches = _mapping(document.get("mcp"))
    for holder, key in [(switches, "servers"), *((document, key) for key in _TABLES)]:
        if isinstance(table := holder.get(key), dict) and not _is_server(table):
            return [_listed(name, table[name], _is_excluded(name, switches)) for name in table]
    if any(map(_is_server, document.values())):
        return [_listed(name, table) for name, table in document.items() if isinstance(table, dict)]
    raise InvalidInput(f"{path} has no `tools`, and no servers, such as under `mcpServers`")


def dialect_of(document: Any, path: Path, listed: list[Listed]) -> Dialect:
    if isinstance(document, list):
        return "dsh"
    if "mcp_servers" in document:
        return "codex"
    fields = {field for each in listed for field in _mapping(each.table)}
    is_gemini = path.absolute().parent.name == ".gemini" or not fields.isdisjoint(_GEMINI_FIELDS)
    return "gemini" if is_gemini else "claude-code"


def is_claude_state(document: Any) -> bool:
    """Claude Code's `~/.claude.json`, which has the servers of the user and of each project."""
    projects = _mapping(_mapping(document).get("projects"))
    return any("mcpServers" in _mapping(project) for project in projects.values())


def _claude_state(document: dict[str, Any]) -> list[Listed]:
    """Run from outside all of its projects, it gives the servers of every one."""
    projects = {Path(folder): _mapping(each) for folder, each in document["projects"].items()}
    here = next(
        (folder for folder in (Path.cwd(), *Path.cwd().parents) if folder in projects), None
    )
    found: dict[str, Listed] = {}
    others: dict[str, Listed] = {}
    for folder, project in projects.items():
        for name, table in _mapping(project.get("mcpServers")).items():
            if here in (None, folder):
                table = {"cwd": str(folder), **table} if isinstance(table, dict) else table
                found.setdefault(name, _listed(name, table, _is_disabled(name, project)))
            else:
                others[name] = Listed(name, table, f"the server belongs to the project {folder}")
    for name, table in _mapping(document.get("mcpServers")).items():
        off = here is not None and _is_disabled(name, projects[here])
        found.setdefault(name, _listed(name, table, off))
    return [*found.values(), *(each for name, each in others.items() if name not in found)]


def _dsh_rows(rows: list[Any]) -> Iterator[Listed]:
    waiting, seen = [rows], {id(rows)}
    for nested in waiting:
        for row in (row for row in nested if isinstance(row, dict)):
            config = row.get("config")
            if row.get("name") == _DSH_PLUGIN and isinstance(config, dict):
                yield _listed(config.get("serverName") or row.get("id"), config, _is_off(row))
            elif not _is_off(row):
                # An alias can make a list its own member.
                for inner in (row.get("insert"), config):
                    if isinstance(inner, list) and id(inner) not in seen:
                        seen.add(id(inner))
                        waiting.append(inner)


def _listed(name: object, table: Any, off: bool = False) -> Listed:
    return Listed(str(name), table, "the server is disabled" if off or _is_off(table) else None)


def _is_off(table: Any) -> bool:
    switches = _mapping(table)
    disabled, enabled = (str(switches.get(key)).lower() for key in ("disabled", "enabled"))
    return disabled == "true" or enabled == "false"


def _is_disabled(name: str, project: dict[str, Any]) -> bool:
    return isinstance(names := project.get("disabledMcpServers"), list) and name in names


def _is_excluded(name: str, switches: dict[str, Any]) -> bool:
    allowed, excluded = switches.get("allowed"), switches.get("excluded")
    return (isinstance(allowed, list) and name not in allowed) or (
        isinstance(excluded, list) and name in excluded
    )


def _is_server(table: Any) -> bool:
    return any(isinstance(_mapping(table).get(key), str | list) for key in _WAYS_TO_REACH)


def _mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
