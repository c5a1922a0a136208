"""Talking to MCP servers. Failures are named without their details, which may hold secrets."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.sse import sse_client
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client

from turnstream.contract.errors import Unavailable
from turnstream.contract.limits import MAX_CATALOG_ITEMS
from turnstream.skills.catalog.sources.mcp_config import Server


@asynccontextmanager
async def connect(server: Server) -> AsyncIterator[Client]:
    async with AsyncExitStack() as stack:
        if server.command:
            parameters = StdioServerParameters(
                command=server.command, args=list(server.args), env=server.env, cwd=server.cwd
            )
            # A server's log may quote its secrets.
            discarded = stack.enter_context(open(os.devnull, "w"))  # noqa: PTH123, SIM115
            transport = stdio_client(parameters, discarded)
        elif server.sse:
            transport = sse_client(server.url or "", server.headers)
        else:
            http = httpx2.AsyncClient(headers=server.headers, timeout=httpx2.Timeout(30, read=300))
            await stack.enter_async_context(http)
            transport = streamable_http_client(server.url or "", http_client=http)
        yield await stack.enter_async_context(Client(transport, cache=None))


async def list_tools(server: Server, timeout: float) -> list[dict[str, Any]]:
    """Every page of the tools that the configuration lets the server offer."""
    tools: dict[str, dict[str, Any]] = {}
    try:
        async with asyncio.timeout(timeout), connect(server) as client:
            cursor: str | None = None
            followed = set()
            while cursor not in followed and len(tools) <= MAX_CATALOG_ITEMS:
                followed.add(cursor)
                page = await client.list_tools(cursor=cursor)
                for tool in page.tools:
                    tools[tool.name] = tool.model_dump(by_alias=True, mode="json")
                # The first page's cursor is None, so no cursor ends the walk as a repeat does.
                cursor = page.next_cursor
    except Exception as error:
        raise Unavailable(failure_of(server, error)) from None
    return [tool for name, tool in tools.items() if server.offers(name)]


def failure_of(server: Server, error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    match error:
        case TimeoutError():
            cause = "did not answer in time"
        case httpx2.HTTPStatusError():
            cause = f"answered HTTP {error.response.status_code}; check its url and headers"
        case httpx2.TransportError():
            cause = "cannot be reached; check its url"
        case OSError() if server.command:
            cause = f"cannot be started ({error.strerror}); check its command and cwd"
        case _ if server.command:
            cause = "stopped or refused to answer; run its command yourself to see why"
        case _:
            cause = "refused to answer; check its url and headers"
    return f"the server {server.name!r} {cause}"
