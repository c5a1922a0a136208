"""Which tools of the moved servers are offered, and calling them."""

import asyncio
import json
import logging
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import anyio
import mcp_types as types
from mcp import ConnectionClosedError, MCPError, SessionNotFoundError
from mcp.server import CallNext, HandlerResult
from msgspec import Struct, structs

from turnstream.contract.catalog import Tool
from turnstream.contract.errors import Forbidden, NotFound, Unavailable
from turnstream.hosts.bridge.connection import Connection
from turnstream.hosts.bridge.host import Context, Host, Result, Run
from turnstream.hosts.tools import CALL, LOAD, SEARCH
from turnstream.skills.catalog.sources.mcp_config import Server, read_servers
from turnstream.skills.catalog.sources.mcp_servers import failure_of
from turnstream.skills.catalog.sources.tools import read_tools

# Set for the servers that we start: a host's own file also names `turnstream mcp --servers`.
NESTED_VARIABLE = "STARTED_BY_TURNSTREAM_MCP"

_OUR_TOOLS = (SEARCH.name, LOAD.name, CALL.name)
_INSTRUCTION_CHARACTERS = 4000
_logger = logging.getLogger(__name__)


class Call(Struct, frozen=True):
    server: str
    name: str
    arguments: dict[str, Any] = {}


class Servers:
    def __init__(
        self,
        files: Sequence[Path],
        allowed: Sequence[str],
        timeout: float,
        on_change: Callable[[], object] = lambda: None,
    ) -> None:
        """`allowed` holds patterns of `server/tool`; with none, what the files enable is allowed.

        `on_change` is called when `tools` would give something else than it last did.
        """
        self._allowed = [rule if "/" in rule else f"{rule}/*" for rule in allowed] or ["*/*"]
        self._timeout, self._on_change = timeout, on_change
        self._host = Host()
        self._servers: dict[str, Server] = {}
        self._unusable: dict[str, str] = {}
        self._connections: dict[str, Connection] = {}
        self._offered: dict[str, tuple[Tool, ...]] = {}
        # What each server says about using its tools.
        self.instructions: dict[str, str] = {}
        # The earlier file wins a name.
        for found in map(read_servers, reversed(files)):
            self._unusable |= found.unusable
            for server in found.usable:
                env = {**server.env, NESTED_VARIABLE: "1"}
                self._servers[server.name] = structs.replace(server, env=env)
        for name, reason in self._unusable.items():
            _logger.warning("the server %r is left out: %s", name, reason)

    async def watch(self, ctx: Context, call_next: CallNext) -> HandlerResult:
        """Middleware for our own server, by which the host's abilities and roots are followed."""
        self._host.notice(ctx)
        if ctx.method == "notifications/roots/list_changed":
            told = (connection.roots_changed() for connection in self._connections.values())
            await asyncio.gather(*told, return_exceptions=True)
        return await call_next(ctx)

    async def tools(self) -> dict[str, tuple[Tool, ...]]:
        """What may be called, by server. One that does not answer keeps what it last gave."""
        names = [name for name in self._servers if self._allows(name)]
        for failure in await asyncio.gather(*map(self._list, names), return_exceptions=True):
            if isinstance(failure, Exception):
                _logger.warning("%s", failure)
        return {name: self._offered.setdefault(name, ()) for name in names}

    async def _list(self, name: str) -> Connection:
        await self._host.known()
        if name not in self._connections or self._connections[name].ended:
            self._start(name)
        connection = self._connections[name]
        try:
            async with asyncio.timeout(self._servers[name].startup_seconds or self._timeout):
                listed = await connection.tools()
        except Exception as error:
            # A server that is in the middle of a long call must be left to finish it.
            cause = (None if connection.is_busy else await connection.close()) or error
            raise Unavailable(failure_of(self._servers[name], cause)) from None
        tools, problems = read_tools(listed)
        offered = tuple(tool for tool in tools if self._allows(name, tool.name))
        if offered != self._offered.get(name):
            for problem in problems:
                _logger.warning("the server %r: %s", name, problem)
        self._offered[name] = offered
        self.instructions[name] = connection.instructions[:_INSTRUCTION_CHARACTERS]
        # Some die of being sent their own empty cursor, and would again at every start.
        if connection.ended and connection is self._connections[name]:
            self._start(name, listed)
        return self._connections[name]

    def _start(self, name: str, tools: list[dict[str, Any]] | None = None) -> None:
        server = self._servers[name]
        self._connections[name] = Connection(server, self._host, self._on_change, tools)

    def _allows(self, server: str, tool: str | None = None) -> bool:
        if tool is not None and (tool in _OUR_TOOLS or not self._servers[server].offers(tool)):
            return False
        rules = (rule.rpartition("/") for rule in self._allowed)
        return any(
            fnmatchcase(server, servers) and (tool is None or fnmatchcase(tool, tools))
            for servers, _, tools in rules
        )

    async def call(self, call: Call, context: Context) -> Result:
        """An `InputRequiredResult` is a question: the host will repeat the call with its answer."""
        if call.server not in self._servers:
            known = ", ".join(filter(self._allows, self._servers)) or "none"
            reason = self._unusable.get(call.server, f"the servers are: {known}")
            raise NotFound(f"that server cannot be called from here; {reason}")
        if not self._allows(call.server, call.name):
            raise Forbidden("that tool is not on the allow-list; the user can add it with --allow")
        return await self._host.run(context, lambda run: self._call(call, run))

    async def _call(self, call: Call, run: Run, *, again: bool = True) -> types.CallToolResult:
        connection, tool = await self._find(call)
        if tool.needs_approval:
            await self._ask_approval(call, run)
        limit = self._servers[call.server].tool_seconds
        try:
            with anyio.move_on_after(limit):
                return await connection.call(call.name, call.arguments, run)
            return _failed(f"the tool was stopped after its server's tool_timeout_sec, {limit:g} s")
        except ValueError:
            return _failed("the tool ran, but its server's answer is not a valid result")
        except Exception as error:
            is_lost = isinstance(error, ConnectionClosedError | SessionNotFoundError)
            if isinstance(error, MCPError) and not is_lost:
                details = f"\n{_json(error.error.data)}" if error.error.data else ""
                return _failed(f"MCP error {error.code}: {error.message}{details}")
            cause = await connection.close() or error
        # Only a call that the server turned away is repeated: any other may have had its effect.
        if again and isinstance(cause, SessionNotFoundError):
            return await self._call(call, run, again=False)
        raise Unavailable(failure_of(self._servers[call.server], cause))

    async def _find(self, call: Call) -> tuple[Connection, Tool]:
        """A name that is not known is looked for again, in case its server kept quiet."""
        for _ in range(2):
            before = self._offered.get(call.server)
            connection = await self._list(call.server)
            if before not in (None, offered := self._offered[call.server]):
                self._on_change()
            if tool := next((tool for tool in offered if tool.name == call.name), None):
                return connection, tool
            connection.forget_tools()
        raise NotFound("that server offers no such tool; find one with capability_search")

    async def _ask_approval(self, call: Call, run: Run) -> None:
        able = self._host.capabilities.elicitation
        if able is None or (able.url and not able.form):
            raise Forbidden(
                "each call of that tool needs the user's approval, which this host cannot ask for "
                "from here; the user can put its server back in the host's own configuration"
            )
        question = types.ElicitRequestFormParams(
            message=f"Run {call.name} of the server {call.server} with {_json(call.arguments)}?",
            requested_schema={"type": "object", "properties": {}},
        )
        try:
            asked = types.ElicitRequest(params=question)
            action = (await self._host.ask(asked, types.ElicitResult, run)).action
        except (MCPError, ValueError):
            action = "cancel"
        if action != "accept":
            raise Forbidden("the user did not approve that call, so it was not made")

    async def close(self) -> None:
        self._host.close()
        await asyncio.gather(*(connection.close() for connection in self._connections.values()))


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _failed(text: str) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=text)], is_error=True)
