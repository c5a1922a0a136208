"""The MCP servers that a host no longer mounts. Their commands and secrets stay in this process."""

import asyncio
import logging
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import mcp_types as types
import msgspec
from mcp import Client, MCPError
from msgspec import Struct, structs

from turnstream.contract.catalog import Tool
from turnstream.contract.errors import Forbidden, InvalidInput, NotFound, Unavailable
from turnstream.hosts.tools import CALL, LOAD, SEARCH
from turnstream.skills.catalog.sources.mcp_config import Server, read_servers
from turnstream.skills.catalog.sources.mcp_servers import connect, failure_of, list_tools

# Set for the servers that we start: a host's own file also names `turnstream mcp --servers`.
NESTED_VARIABLE = "STARTED_BY_TURNSTREAM_MCP"

_OUR_TOOLS = (SEARCH.name, LOAD.name, CALL.name)
_CALLERS_FAULTS = (types.INVALID_PARAMS, types.METHOD_NOT_FOUND)
_logger = logging.getLogger(__name__)


class Call(Struct, frozen=True):
    server: str
    name: str
    arguments: dict[str, Any] = {}


class Servers:
    """`allowed` holds patterns of `server/tool`; with none, what the files enable is allowed."""

    def __init__(self, files: Sequence[Path], allowed: Sequence[str], timeout: float) -> None:
        self._allowed = [rule if "/" in rule else f"{rule}/*" for rule in allowed] or ["*/*"]
        self._timeout = timeout
        self._servers: dict[str, Server] = {}
        self._unusable: dict[str, str] = {}
        self._connections: dict[str, _Connection] = {}
        # The earlier file wins a name.
        for found in map(read_servers, reversed(files)):
            self._unusable |= found.unusable
            for server in found.usable:
                env = {**server.env, NESTED_VARIABLE: "1"}
                self._servers[server.name] = structs.replace(server, env=env)
        for name, reason in self._unusable.items():
            _logger.warning("the server %r is left out: %s", name, reason)

    async def tools(self) -> dict[str, tuple[Tool, ...]]:
        """What may be called, by server. One that does not answer is left out."""
        names = [name for name in self._servers if self._allows(name)]
        return dict(zip(names, await asyncio.gather(*map(self._tools_of, names)), strict=True))

    async def _tools_of(self, name: str) -> tuple[Tool, ...]:
        try:
            listed = await list_tools(self._servers[name], self._timeout)
            allowed = [tool for tool in listed if self._allows(name, tool["name"])]
            return msgspec.convert(allowed, tuple[Tool, ...])
        except (Unavailable, msgspec.ValidationError) as error:
            _logger.warning("the tools of %r are left out: %s", name, error)
            return ()

    def _allows(self, server: str, tool: str | None = None) -> bool:
        if tool is not None and (tool in _OUR_TOOLS or not self._servers[server].offers(tool)):
            return False
        rules = (rule.rpartition("/") for rule in self._allowed)
        return any(
            fnmatchcase(server, servers) and (tool is None or fnmatchcase(tool, tools))
            for servers, _, tools in rules
        )

    async def call(self, call: Call) -> types.CallToolResult:
        if call.server not in self._servers:
            known = ", ".join(filter(self._allows, self._servers)) or "none"
            reason = self._unusable.get(call.server, f"the servers are: {known}")
            raise NotFound(f"that server cannot be called from here; {reason}")
        if not self._allows(call.server, call.name):
            raise Forbidden("that tool is not on the allow-list; the user can add it with --allow")
        server = self._servers[call.server]
        if call.server not in self._connections or self._connections[call.server].ended:
            self._connections[call.server] = _Connection(server)
        connection = self._connections[call.server]
        try:
            client = await connection.client(self._timeout)
            return await client.call_tool(call.name, call.arguments)
        except Exception as error:
            if isinstance(error, MCPError) and error.code in _CALLERS_FAULTS:
                raise InvalidInput(error.message) from None
            # The call may have had its effect, so only the next one reconnects.
            await connection.close()
            raise Unavailable(failure_of(server, error)) from None

    async def close(self) -> None:
        await asyncio.gather(*(connection.close() for connection in self._connections.values()))


class _Connection:
    """Kept open between calls, since a server may hold state, such as an open browser."""

    def __init__(self, server: Server) -> None:
        self._client: asyncio.Future[Client] = asyncio.get_running_loop().create_future()
        # The SDK's client must be entered and left by one task.
        self._holder = asyncio.create_task(self._hold(server))

    @property
    def ended(self) -> bool:
        return self._holder.done()

    async def _hold(self, server: Server) -> None:
        async with connect(server) as client:
            self._client.set_result(client)
            await asyncio.Event().wait()

    async def client(self, timeout: float) -> Client:
        either: list[asyncio.Future[Any]] = [self._client, self._holder]
        await asyncio.wait(either, timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
        if self._client.done():
            return self._client.result()
        failed = self.ended and not self._holder.cancelled()
        raise (failed and self._holder.exception()) or TimeoutError

    async def close(self) -> None:
        self._holder.cancel()
        await asyncio.gather(self._holder, return_exceptions=True)
