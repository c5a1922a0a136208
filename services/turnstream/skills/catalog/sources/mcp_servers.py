"""Talking to MCP servers. Failures are named without their details, which may hold secrets."""

import asyncio
import logging
import os
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from contextvars import ContextVar
from typing import Any

import anyio
import httpx2
import mcp_types as types
from mcp import Client, ConnectionClosedError, MCPError, StdioServerParameters
from mcp.client import MCPMessage, SendNext
from mcp.client.sse import sse_client
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client

from turnstream.contract.errors import Unavailable
from turnstream.contract.limits import MAX_CATALOG_ITEMS
from turnstream.skills.catalog.sources.mcp_config import NEEDS_OAUTH, Server

# The SDK would log a server's banner, or its address, with a traceback.
for _name in ("mcp.client", "client"):
    logging.getLogger(_name).setLevel(logging.CRITICAL)

_EMPTY_CURSOR_SECONDS = 5.0
_DRAFT_PROTOCOL, _FIRST_PROTOCOL = "2024-10-07", "2024-11-05"
_listed: ContextVar[list[Any] | None] = ContextVar("listed", default=None)


@asynccontextmanager
async def connect(
    server: Server, on_end: Callable[[], object] = lambda: None, **callbacks: Any
) -> AsyncIterator[Client]:
    """`callbacks` go to the SDK's client. `on_end` is called if the server hangs up."""

    def client(mode: str) -> Client:
        return Client(
            _transport(server, ended),
            mode=mode,
            cache=None,
            validate_tool_results=False,
            middleware=[_take_tools, _forgive],
            **callbacks,
        )

    def ended() -> None:
        if connected:
            on_end()

    connected = None
    async with AsyncExitStack() as stack:
        try:
            # The handshake comes first, since a server on an old SDK dies of a discovery probe.
            connected = await stack.enter_async_context(client("legacy"))
        except Exception as error:
            cause = first_cause(error)
            if not isinstance(cause, MCPError) or isinstance(cause, ConnectionClosedError):
                raise
            connected = await stack.enter_async_context(client("auto"))
        yield connected


@asynccontextmanager
async def _transport(server: Server, on_end: Callable[[], object]) -> AsyncIterator[Any]:
    async def refuse_unauthorized(response: httpx2.Response) -> None:
        if response.status_code == 401 and response.request.method == "POST":
            response.raise_for_status()

    async with AsyncExitStack() as stack:
        if server.command:
            parameters = StdioServerParameters(
                command=server.command, args=list(server.args), env=server.env, cwd=server.cwd
            )
            # A server's log may quote its secrets.
            discarded = stack.enter_context(open(os.devnull, "w"))  # noqa: PTH123, SIM115
            transport = stdio_client(parameters, discarded)
        elif server.sse:
            transport = sse_client(server.url or "", server.headers, sse_read_timeout=86_400)
        else:
            http = httpx2.AsyncClient(
                headers=server.headers,
                # How long a tool may take is for the host to say, by cancelling.
                timeout=httpx2.Timeout(30, read=None),
                event_hooks={"response": [refuse_unauthorized]},
            )
            await stack.enter_async_context(http)
            transport = streamable_http_client(server.url or "", http_client=http)
        incoming, outgoing = await stack.enter_async_context(transport)
        sender, receiver = anyio.create_memory_object_stream[Any]()

        async def pass_on() -> None:
            with sender:
                async for message in incoming:
                    await sender.send(message)
                on_end()

        with receiver:
            passing = asyncio.create_task(pass_on())
            try:
                yield receiver, outgoing
            finally:
                passing.cancel()
                await asyncio.gather(passing, return_exceptions=True)


async def _take_tools(message: MCPMessage[Any], send: SendNext) -> dict[str, Any]:
    """The SDK refuses a whole page for one odd tool, so `tools_of` gets them unchecked."""
    result, listed = await send(message), _listed.get()
    if message.method != "tools/list" or listed is None:
        return result
    listed += result["tools"] if isinstance(result.get("tools"), list) else []
    return {**result, "tools": []}


async def _forgive(message: MCPMessage[Any], send: SendNext) -> dict[str, Any]:
    """What the SDK would refuse, although the answer's meaning is plain."""
    result = await send(message)
    match message.method:
        case "initialize" if result.get("protocolVersion") == _DRAFT_PROTOCOL:
            return {**result, "protocolVersion": _FIRST_PROTOCOL}
        case "tools/list" if not isinstance(result.get("nextCursor"), str | None):
            return {**result, "nextCursor": None}
        case "tools/call" if "resultType" not in result:
            return {"content": [], **result}
    return result


async def tools_of(client: Client, server: Server) -> list[dict[str, Any]]:
    """Every page of the tools that the configuration lets the server offer, as it wrote them."""
    listed: list[Any] = []
    marker = _listed.set(listed)
    cursor: str | None = None
    followed = set()
    try:
        # The first page's cursor is None, so no cursor ends the walk as a repeat does.
        while cursor not in followed and len(listed) <= MAX_CATALOG_ITEMS:
            followed.add(cursor)
            async with asyncio.timeout(_EMPTY_CURSOR_SECONDS if cursor == "" else None):
                cursor = (await client.list_tools(cursor=cursor)).next_cursor
    except (MCPError, TimeoutError) as error:
        # An empty cursor is a valid one, but some servers mean by it that no page follows.
        has_none = isinstance(error, MCPError) and error.code == types.METHOD_NOT_FOUND
        if cursor != "" and not has_none:
            raise
    finally:
        _listed.reset(marker)
    tools = (tool if isinstance(tool, dict) else {} for tool in listed)
    by_name = {str(tool.get("name")): tool for tool in tools}
    return [tool for name, tool in by_name.items() if server.offers(name)]


async def list_tools(server: Server, timeout: float) -> list[dict[str, Any]]:
    try:
        async with asyncio.timeout(server.startup_seconds or timeout), connect(server) as client:
            return await tools_of(client, server)
    except Exception as error:
        raise Unavailable(failure_of(server, error)) from None


def first_cause(error: BaseException) -> BaseException:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error


def failure_of(server: Server, failure: BaseException) -> str:
    match error := first_cause(failure):
        case TimeoutError():
            cause = "did not answer in time"
        case httpx2.HTTPStatusError() if _wants_oauth(error.response):
            cause = NEEDS_OAUTH
        case httpx2.HTTPStatusError():
            cause = f"answered HTTP {error.response.status_code}; check its url and headers"
        case httpx2.TransportError():
            cause = "cannot be reached; check its url"
        case OSError() if server.command:
            cause = f"cannot be started ({error.strerror}); check its command and cwd"
        case _ if server.command:
            cause = "stopped or refused to answer; run its command yourself to see why"
        case ConnectionClosedError():
            cause = "closed the connection before it answered"
        case _:
            cause = "refused to answer; check its url and headers"
    return f"the server {server.name!r} {cause}"


def _wants_oauth(response: httpx2.Response) -> bool:
    challenge = response.headers.get("www-authenticate", "").lower()
    sent_token = "authorization" in response.request.headers
    return response.status_code == 401 and challenge.startswith("bearer") and not sent_token
