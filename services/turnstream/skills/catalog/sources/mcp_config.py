"""The MCP servers in a host's configuration: Claude Code's, VS Code's, Codex's or DSH's."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import json5
import msgspec
import yaml
from msgspec import Struct

from turnstream.contract.errors import InvalidInput
from turnstream.files import read_text, read_toml

_DSH_PLUGIN = "@deepseek-ai/dsh-mcp-client"
_VARIABLE = re.compile(r"\$\{(?:env:)?([^{}]*?)(?::-([^{}]*))?\}")

_Plain = str | int | float | bool


class Server(Struct, frozen=True):
    """How to reach a server. It holds secrets: never store or print one."""

    name: str
    command: str | None = None
    args: tuple[str, ...] = ()
    env: dict[str, str] = {}
    cwd: Path | None = None
    url: str | None = None
    headers: dict[str, str] = {}
    sse: bool = False
    enabled_tools: tuple[str, ...] | None = None
    disabled_tools: tuple[str, ...] = ()

    def offers(self, tool: str) -> bool:
        allowed = self.enabled_tools is None or tool in self.enabled_tools
        return allowed and tool not in self.disabled_tools

    def __repr__(self) -> str:
        return f"Server({self.name!r})"


class Servers(Struct):
    usable: list[Server] = []
    disabled: list[str] = []
    # The reason, by server name.
    unusable: dict[str, str] = {}


class _Written(Struct):
    command: str | None = None
    args: list[_Plain] | None = None
    env: dict[str, _Plain | None] | None = None
    env_vars: list[str] = []
    cwd: str | None = None
    url: str | None = None
    type: str | None = None
    transport: str | None = None
    headers: dict[str, _Plain] | None = None
    http_headers: dict[str, _Plain] = {}
    env_http_headers: dict[str, str] = {}
    bearer_token_env_var: str | None = None
    enabled_tools: tuple[str, ...] | None = None
    disabled_tools: tuple[str, ...] = ()


class _Script:
    """A `!!js` value, which only DSH may evaluate."""


class _DshLoader(yaml.SafeLoader):
    pass


for _prefix in ("tag:yaml.org,2002:js", "!"):
    _DshLoader.add_multi_constructor(_prefix, lambda *_: _Script())


def read_servers(path: Path) -> Servers:
    return servers_in(read_document(path), path)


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
        except ValueError:
            # Comments and trailing commas; far too slow to try first on a long list of tools.
            return json5.loads(text)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = f" at line {mark.line + 1}" if mark else ""
        raise InvalidInput(f"{path} is not valid YAML{where}") from None
    except (ValueError, RecursionError) as error:
        line = re.match(r"<string>:(\d+)", str(error))
        where = f" at line {line[1]}" if line else ""
        raise InvalidInput(f"{path} is not valid {form}{where}") from None


def servers_in(document: Any, path: Path) -> Servers:
    servers = Servers()
    folder = path.absolute().parent
    workspace = folder.parent if folder.name in (".vscode", ".cursor", ".codex") else folder
    for name, written in _tables(document, path):
        try:
            if _is_off(written):
                servers.disabled.append(name)
            else:
                servers.usable.append(_server(name, written, workspace))
        except InvalidInput as error:
            servers.unusable[name] = error.message
    return servers


def _tables(document: Any, path: Path) -> list[tuple[str, Any]]:
    if isinstance(document, list):
        return list(_dsh_rows(document))
    for key in ("mcpServers", "servers", "mcp_servers"):
        if isinstance(document, dict) and isinstance(document.get(key), dict):
            return [(str(name), written) for name, written in document[key].items()]
    raise InvalidInput(f"{path} has no `tools`, `mcpServers`, `servers` or `mcp_servers`")


def _dsh_rows(rows: list[Any]) -> Iterator[tuple[str, Any]]:
    waiting, seen = [rows], {id(rows)}
    for nested in waiting:
        for row in (row for row in nested if isinstance(row, dict)):
            config = row.get("config")
            if row.get("name") == _DSH_PLUGIN and isinstance(config, dict):
                name = str(config.get("serverName") or row.get("id"))
                yield name, {**config, "disabled": row.get("disabled")}
            elif not _is_off(row):
                # An alias can make a list its own member.
                for inner in (row.get("insert"), config):
                    if isinstance(inner, list) and id(inner) not in seen:
                        seen.add(id(inner))
                        waiting.append(inner)


def _is_off(written: Any) -> bool:
    return isinstance(written, dict) and (
        written.get("disabled") is True or written.get("enabled") is False
    )


def _server(name: str, table: Any, workspace: Path) -> Server:
    try:
        written = msgspec.convert(table, _Written)
    except msgspec.ValidationError as error:
        if _Script.__name__ in str(error):
            where = str(error).rpartition(" - ")[2]
            raise InvalidInput(f"a !!js value {where} is never evaluated; write it out") from None
        raise InvalidInput(str(error)) from None
    if not (written.command or written.url):
        raise InvalidInput("it has neither a `command` nor a `url`")
    variables = {**os.environ, "workspaceFolder": str(workspace), "userHome": str(Path.home())}

    def variable(variable_name: str, default: str | None = None) -> str:
        if variable_name.startswith("input:"):
            raise InvalidInput(f"only VS Code can ask for {variable_name}; use a variable")
        if default is None and variable_name not in variables:
            raise InvalidInput(f"the variable {variable_name} is not set; export it")
        return variables.get(variable_name) or default or ""

    def expand(value: _Plain) -> str:
        text = value if isinstance(value, str) else json.dumps(value)
        return _VARIABLE.sub(lambda found: variable(found[1], found[2]), text)

    env = {key: variables[key] for key in written.env_vars if key in variables}
    env |= {key: expand(value) for key, value in (written.env or {}).items() if value is not None}
    headers = {
        key: expand(value) for key, value in (written.headers or written.http_headers).items()
    }
    headers |= {key: variable(value) for key, value in written.env_http_headers.items()}
    if written.bearer_token_env_var:
        headers["Authorization"] = f"Bearer {variable(written.bearer_token_env_var)}"
    return Server(
        name,
        command=written.command and expand(written.command),
        args=tuple(map(expand, written.args or ())),
        env=env,
        cwd=workspace / Path(expand(written.cwd or "")).expanduser(),
        url=written.url and expand(written.url),
        headers=headers,
        sse="sse" in (written.type, written.transport),
        enabled_tools=written.enabled_tools,
        disabled_tools=written.disabled_tools,
    )
