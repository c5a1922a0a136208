"""MCP at /mcp: streamable HTTP, stateless, so that any replica can answer any request."""

from functools import partial
from typing import Any
from urllib.parse import unquote

from litestar import Litestar, asgi
from litestar.types import Receive, Scope, Send
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from msgspec import structs

from turnstream.client import Client
from turnstream.contract.limits import MAX_EVENT_BYTES
from turnstream.contract.skills import LoadResult, Search, SearchResult
from turnstream.hosts import tools

SESSION_HEADER = "X-Turnstream-Session"


@asgi("/mcp", copy_scope=True)
async def mcp(scope: Scope, receive: Receive, send: Send) -> None:
    await Litestar.from_scope(scope).state.mcp.handle_request(scope, receive, send)


def sessions(client: Client) -> StreamableHTTPSessionManager:
    server = tools.mcp_server([tools.SEARCH, tools.LOAD], partial(_answer, client))
    # The gateway's own guard has already checked the token, the Host and the Origin.
    return StreamableHTTPSessionManager(
        server, stateless=True, json_response=True, max_request_body_size=MAX_EVENT_BYTES
    )


async def _answer(
    client: Client, context: tools.Context, tool: str, arguments: tools.Arguments
) -> str:
    """Without a session, a load is tied to the last search that offered the item."""
    request: Any = context.request
    fixed = {name: request.query_params.get(name) for name in ("agent_id", "catalog")}
    fixed |= tools.conversation_in(context)
    if session_id := request.headers.get(SESSION_HEADER):
        fixed["session_id"] = unquote(session_id)
    event = tools.read_request(tool, arguments, fixed, client.settings.mcp_timeout)
    whose: dict[str, Any] = {"catalog": event.catalog, "agent_id": event.agent_id}
    if isinstance(event, Search):
        result = (await client.request(event)).reply_as(SearchResult)
        if event.session_id is None:
            await client.remember_offers(result.search_id, result.matches, **whose)
        return result.text
    if event.session_id is None:
        search_id = await client.search_that_offered(event.name, **whose)
        event = structs.replace(event, search_id=search_id)
    return (await client.request(event)).reply_as(LoadResult).text
