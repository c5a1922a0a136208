"""The MCP servers in a host's configuration, each as that host would start it."""

import os
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Struct

from turnstream.contract.errors import InvalidInput
from turnstream.skills.catalog.sources.mcp_files import Script, dialect_of, listed_in, read_document
from turnstream.skills.catalog.sources.mcp_variables import Plain, Variables

NEEDS_OAUTH = "needs an OAuth sign-in, which only its host can do; leave it in the host's own file"

_Seconds = Annotated[float, msgspec.Meta(gt=0, le=10**9)]
# Other hosts' names for the same fields.
_SPELLINGS = {
    "httpUrl": "url",
    "serverUrl": "url",
    "environment": "env",
    "envFile": "env_file",
    "http_headers": "headers",
    "includeTools": "enabled_tools",
    "enabledTools": "enabled_tools",
    "excludeTools": "disabled_tools",
    "disabledTools": "disabled_tools",
}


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
    startup_seconds: float | None = None
    tool_seconds: float | None = None

    def offers(self, tool: str) -> bool:
        allowed = self.enabled_tools is None or tool in self.enabled_tools
        return allowed and tool not in self.disabled_tools

    def __repr__(self) -> str:
        return f"Server({self.name!r})"


class Servers(Struct):
    usable: list[Server] = []
    # Both hold the reason, by server name.
    disabled: dict[str, str] = {}
    unusable: dict[str, str] = {}
    # The variables that the file reads, which a host that withholds its own must pass on.
    variables: list[str] = []
    # The longest `tool_timeout_sec`, also of a server that lacks a variable here.
    longest_call: float = 0


class _Named(Struct):
    name: str


class _ZedCommand(Struct):
    path: str
    args: list[Plain] = []
    env: dict[str, Plain | None] | None = None


class _Written(Struct):
    command: str | list[Plain] | _ZedCommand = ""
    args: list[Plain] = []
    env: dict[str, Plain | None] = {}
    env_vars: list[str | _Named] = []
    env_file: str = ""
    cwd: str = ""
    url: str = ""
    type: str = ""
    transport: str = ""
    headers: dict[str, Plain] = {}
    env_http_headers: dict[str, str] = {}
    bearer_token_env_var: str = ""
    enabled_tools: tuple[str, ...] | None = None
    disabled_tools: tuple[str, ...] = ()
    startup_timeout_sec: _Seconds | None = None
    tool_timeout_sec: _Seconds | None = None


def read_servers(path: Path) -> Servers:
    return servers_in(read_document(path), path)


def servers_in(document: Any, path: Path) -> Servers:
    servers, listed = Servers(), listed_in(document, path)
    variables = Variables(path, dialect_of(document, path, listed))
    for name, table, off in listed:
        try:
            if off:
                servers.disabled[name] = off
            else:
                written = _read_table(table)
                servers.longest_call = max(servers.longest_call, written.tool_timeout_sec or 0)
                servers.usable.append(_server(name, written, variables))
        except InvalidInput as error:
            servers.unusable[name] = error.message
    servers.variables = sorted(variables.named)
    return servers


def _read_table(table: Any) -> _Written:
    if isinstance(table, dict):
        oauth = table.get("oauth")
        if isinstance(oauth, dict) and oauth.get("enabled") is not False:
            raise InvalidInput(f"it {NEEDS_OAUTH}")
        if "headersHelper" in table:
            raise InvalidInput("only its host runs a `headersHelper`; leave it in the host's file")
        given = {key: value for key, value in table.items() if value is not None}
        table = {_SPELLINGS.get(key, key): value for key, value in given.items()}
    try:
        return msgspec.convert(table, _Written)
    except msgspec.ValidationError as error:
        if Script.__name__ in str(error):
            where = str(error).rpartition(" - ")[2]
            raise InvalidInput(f"a !!js value {where} is never evaluated; write it out") from None
        raise InvalidInput(str(error)) from None


def _server(name: str, written: _Written, variables: Variables) -> Server:
    if not (written.command or written.url):
        raise InvalidInput("it has neither a `command` nor a `url`")
    variables.missing.clear()
    given, env = written.command, written.env
    if isinstance(given, _ZedCommand):
        env = given.env or env
        given = [given.path, *given.args]
    words = [*([given] if isinstance(given, str) else given), *written.args]
    command, *args = map(variables.path, words)
    if written.cwd:
        cwd = variables.base / variables.path(written.cwd)
    else:
        beside = (word for word in (command, *args) if not os.path.isabs(word))  # noqa: PTH117
        is_here = any(os.path.isfile(variables.base / word) for word in beside)  # noqa: PTH113
        cwd = variables.base if is_here else variables.project
    url, kind = variables.expand(written.url), (written.type or written.transport).lower()
    server = Server(
        name,
        command=command or None,
        args=tuple(args),
        env=_environment(written, env, variables),
        cwd=cwd,
        url=url or None,
        headers=_headers(written, variables),
        sse=kind == "sse" or (kind in ("", "remote") and url.partition("?")[0].endswith("/sse")),
        enabled_tools=written.enabled_tools,
        disabled_tools=written.disabled_tools,
        startup_seconds=written.startup_timeout_sec,
        tool_seconds=written.tool_timeout_sec,
    )
    if variables.missing:
        raise InvalidInput(f"the variable {variables.missing[0]} is not set; export it")
    return server


def _environment(
    written: _Written, own: dict[str, Plain | None], variables: Variables
) -> dict[str, str]:
    """The later wins, and a null takes a variable away."""
    names = (each if isinstance(each, str) else each.name for each in written.env_vars)
    env: dict[str, str | None] = {**variables.inherited()}
    env |= {name: variables.get(name) for name in names}
    env |= variables.env_file(written.env_file) if written.env_file else {}
    env |= {name: None if text is None else variables.expand(text) for name, text in own.items()}
    return {name: value for name, value in env.items() if value is not None}


def _headers(written: _Written, variables: Variables) -> dict[str, str]:
    headers = {key: variables.expand(value) for key, value in written.headers.items()}
    headers |= {key: variables.required(name) for key, name in written.env_http_headers.items()}
    if written.bearer_token_env_var:
        headers["Authorization"] = f"Bearer {variables.required(written.bearer_token_env_var)}"
    return headers
