"""One running server, and what passes between it and the host besides a call's result."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import mcp_types as types
from mcp import Client, MCPError
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from turnstream.hosts.bridge.host import Host, Run
from turnstream.skills.catalog.sources.mcp_config import Server
from turnstream.skills.catalog.sources.mcp_servers import connect, tools_of

_ROOTS_SECONDS = 1.0


class Connection:
    """Kept open between calls, since a server may hold state, such as an open browser."""

    def __init__(
        self,
        server: Server,
        host: Host,
        on_change: Callable[[], object],
        tools: list[dict[str, Any]] | None = None,
    ) -> None:
        """With `tools`, the server is not asked for them."""
        self._server, self._host, self._on_change = server, host, on_change
        self._client: asyncio.Future[Client] = asyncio.get_running_loop().create_future()
        self._hung_up = asyncio.Event()
        self._runs: list[Run] = []
        self._tools = tools
        self._changes = 0
        # Clear while the server has asked for roots at a time when the host could not be asked.
        self._has_roots = asyncio.Event()
        self._has_roots.set()
        # The SDK's client must be entered and left by one task.
        self._holder = asyncio.create_task(self._hold())

    @property
    def ended(self) -> bool:
        return self._holder.done() or bool(self._holder.cancelling()) or self._hung_up.is_set()

    @property
    def is_busy(self) -> bool:
        return bool(self._runs)

    @property
    def instructions(self) -> str:
        return (self._client.done() and not self.ended and self._client.result().instructions) or ""

    async def tools(self) -> list[dict[str, Any]]:
        while self._tools is None:
            changes = self._changes
            listed = await tools_of(await self._connected(), self._server)
            if changes != self._changes:
                return listed
            self._tools = listed
        return self._tools

    def forget_tools(self) -> None:
        self._tools = None
        self._changes += 1

    async def call(self, name: str, arguments: dict[str, Any], run: Run) -> types.CallToolResult:
        client = await self._connected()
        self._runs.append(run)
        try:
            if not self._has_roots.is_set():
                await self.roots_changed()
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._has_roots.wait(), _ROOTS_SECONDS)
            return await client.call_tool(name, arguments, progress_callback=run.progress)
        finally:
            self._runs.remove(run)

    async def roots_changed(self) -> None:
        if self._client.done() and not self.ended:
            client = self._client.result()
            if client.protocol_version not in MODERN_PROTOCOL_VERSIONS:
                await client.session.send_notification(types.RootsListChangedNotification())

    async def close(self) -> BaseException | None:
        """Returns what broke the connection, if anything did."""
        # A second cancellation would interrupt the stopping of the server's process.
        if not self._holder.cancelling():
            self._holder.cancel()
        await asyncio.wait([self._holder])
        return None if self._holder.cancelled() else self._holder.exception()

    async def _connected(self) -> Client:
        either: list[asyncio.Future[Any]] = [self._client, self._holder]
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        if self._client.done():
            return self._client.result()
        raise await self.close() or TimeoutError

    async def _hold(self) -> None:
        able = self._host.capabilities
        async with connect(
            self._server,
            self._hung_up.set,
            message_handler=self._on_message,
            list_roots_callback=self._roots if able.roots else None,
            elicitation_callback=self._elicit if able.elicitation else None,
            elicitation_capabilities=able.elicitation,
        ) as client:
            self._client.set_result(client)
            if client.protocol_version in MODERN_PROTOCOL_VERSIONS:
                with suppress(MCPError):
                    async with client.listen(tools_list_changed=True) as changes:
                        async for _ in changes:
                            self._tools_changed()
            await self._hung_up.wait()

    async def _on_message(self, message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            self._tools_changed()
        elif isinstance(message, types.ElicitCompleteNotification):
            await self._host.tell(message)

    def _tools_changed(self) -> None:
        self.forget_tools()
        self._on_change()

    async def _roots(self, context: object) -> types.ListRootsResult:
        run = self._runs[-1] if self._runs else None
        if run is None and not self._host.takes_requests:
            self._has_roots.clear()
        roots = await self._host.ask(types.ListRootsRequest(), types.ListRootsResult, run)
        self._has_roots.set()
        return roots

    async def _elicit(
        self, context: object, params: types.ElicitRequestParams
    ) -> types.ElicitResult:
        run = self._runs[-1] if self._runs else None
        return await self._host.ask(types.ElicitRequest(params=params), types.ElicitResult, run)
