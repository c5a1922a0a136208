"""MCP at /mcp: streamable HTTP, stateless, so that any replica can answer any request."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from litestar import Litestar, asgi
from litestar.types import Receive, Scope, Send
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from msgspec import structs

from turnstream.client import Client
from turnstream.contract.limits import MAX_EVENT_BYTES
from turnstream.contract.skills import Load, LoadResult, Search, SearchResult
from turnstream.hosts import tools

SESSION_HEADER = "X-Turnstream-Session"


@dataclass(frozen=True)
class _Router:
    """Without a session, a load is tied to the last search that offered the item."""

    client: Client

    async def answer(self, context: tools.Context, tool: str, arguments: tools.Arguments) -> str:
        request: Any = context.request
        fixed = {name: request.query_params.get(name) for name in ("agent_id", "catalog")}
        fixed |= tools.conversation_in(context)
        if session_id := request.headers.get(SESSION_HEADER):
            fixed["session_id"] = unquote(session_id)
        event = tools.read_request(tool, arguments, fixed, self.client.settings.mcp_timeout)
        return await (self._search(event) if isinstance(event, Search) else self._load(event))

    async def _search(self, search: Search) -> str:
        result = (await self.client.request(search)).reply_as(SearchResult)
        if search.session_id is None:
            await self.client.remember_offers(
                result.search_id, result.matches, catalog=search.catalog, agent_id=search.agent_id
            )
        return result.text

    async def _load(self, load: Load) -> str:
        if load.session_id is None:
            search_id = await self.client.search_that_offered(
                load.name, catalog=load.catalog, agent_id=load.agent_id
            )
            load = structs.replace(load, search_id=search_id)
        return (await self.client.request(load)).reply_as(LoadResult).text


@asgi("/mcp", copy_scope=True)
async def mcp(scope: Scope, receive: Receive, send: Send) -> None:
    await Litestar.from_scope(scope).state.mcp.handle_request(scope, receive, send)


@asynccontextmanager
async def mcp_lifespan(client: Client, app: Litestar) -> AsyncIterator[None]:
    server = tools.mcp_server([tools.SEARCH, tools.LOAD], _Router(client).answer)
    # The gateway's own guard has already checked the token, the Host and the Origin.
    app.state.mcp = StreamableHTTPSessionManager(
        server, stateless=True, json_response=True, max_request_body_size=MAX_EVENT_BYTES
    )
    async with app.state.mcp.run():
        yield


ROUTES = [mcp]
