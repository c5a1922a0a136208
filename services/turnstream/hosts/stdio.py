"""MCP over stdio, on the host's machine. It goes on serving when the pipeline is unreachable."""

import asyncio
import logging
import os
from typing import Any, TypeVar

import msgspec
from mcp.server.stdio import stdio_server
from mcp_types import CallToolResult
from msgspec import structs

from turnstream.client import Client
from turnstream.contract.codec import encode
from turnstream.contract.errors import NotFound, TurnstreamError, Unavailable
from turnstream.contract.skills import Load, LoadResult, Search, SearchResult, Use
from turnstream.hosts import tools
from turnstream.hosts.bridge.servers import Call
from turnstream.hosts.conversation import Conversation, HostEvent
from turnstream.hosts.hooks import HOOK_TOOL
from turnstream.hosts.inventory import Inventory
from turnstream.hosts.link import Link
from turnstream.hosts.offer import Offer, Setup
from turnstream.log.publish import new_id
from turnstream.settings import Settings

T = TypeVar("T")

_BY_WORDS = "turnstream is unreachable, so only this machine's sources were searched, by words."
_logger = logging.getLogger(__name__)


async def serve(settings: Settings, link: Link, setup: Setup) -> None:
    """Until the host closes standard input."""
    router = Router(settings, link, setup)
    server = tools.mcp_server(
        [tools.SEARCH, tools.LOAD, *([tools.CALL] if setup.servers else [])],
        router.answer,
        unlisted=[HOOK_TOOL] if setup.host else [],
        instructions=tools.INSTRUCTIONS,
    )
    server.middleware.append(router.watch)
    try:
        async with stdio_server() as (read, write):
            await server.run(read, write, server.create_initialization_options())
    finally:
        await router.close()


class Router:
    def __init__(self, settings: Settings, link: Link, setup: Setup) -> None:
        self._link, self._setup, self._timeout = link, setup, settings.mcp_timeout
        self._inventory = Inventory(settings, setup, link)
        self.watch = self._inventory.servers.watch
        self._conversation = Conversation(settings, setup, link, self._inventory)
        self._own_session = f"mcp-{new_id()}"
        link.wake()

    async def answer(
        self, context: tools.Context, tool: str, arguments: tools.Arguments
    ) -> tools.Answer:
        if tool == HOOK_TOOL:
            return await self._hook(arguments)
        self._link.wake()
        offer = await self._inventory.current()
        caller = self._caller(context, arguments, offer)
        if tool == tools.CALL.name:
            return await self._call(context, tools.read_arguments(arguments, Call), caller, offer)
        event = tools.read_request(tool, arguments, caller, self._timeout)
        if isinstance(event, Search):
            return await self._search(structs.replace(event, exclude=offer.exclude), offer)
        return await self._load(event, offer)

    def _caller(
        self, context: tools.Context, arguments: tools.Arguments, offer: Offer
    ) -> dict[str, Any]:
        setup, told = self._setup, tools.conversation_in(context)
        # Claude Code does not renew this after /clear, so what its hooks said comes first.
        started_in = setup.host == "claude-code" and os.environ.get("CLAUDE_CODE_SESSION_ID")
        hosts = told.get("session_id") or self._conversation.session_id or started_in
        session_id = setup.session_id or hosts or arguments.get("session_id") or self._own_session
        return {
            "session_id": session_id,
            "turn": told.get("turn") or self._conversation.turn,
            "agent_id": setup.agent_id,
            "catalog": offer.catalog,
            "event_id": new_id(),
        }

    async def _hook(self, arguments: tools.Arguments) -> str:
        """Nothing that is wrong with an event may hold up the user's turn."""
        try:
            # Claude Code fills every field in as a string, and a missing one as empty.
            event = msgspec.convert(tools.given(arguments), HostEvent, strict=False)
            return encode(await self._conversation.answer(event)).decode()
        except (TurnstreamError, msgspec.ValidationError) as error:
            _logger.warning("a hook was ignored: %s", error)
            return "{}"

    async def _search(self, search: Search, offer: Offer) -> str:
        if result := await self._ask(search, SearchResult, offer):
            return result.text
        return f"{await asyncio.to_thread(offer.local.search, search)}\n{_BY_WORDS}"

    async def _load(self, load: Load, offer: Offer) -> str:
        _refuse_hidden(load.name, offer)
        result = await self._ask(load, LoadResult, offer)
        if result is None:
            return (await offer.local.load(load)).text
        _refuse_hidden(result.key, offer)
        # Only this process knows how a moved tool is called.
        if (item := offer.local.items.get(result.key)) and item.server:
            result = await offer.local.load(structs.replace(load, name=result.key))
        return result.text

    async def _ask(self, event: Search | Load, reply: type[T], offer: Offer) -> T | None:
        """None where the local sources must answer. The event is then recorded later."""

        async def request(client: Client) -> T:
            await offer.pushed(client)
            return (await client.request(event)).reply_as(reply)

        try:
            return await self._link.ask(request, self._timeout)
        except Unavailable:
            if not offer.local.items:
                raise
        self._link.send(request)
        return None

    async def _call(
        self, context: tools.Context, call: Call, caller: dict[str, Any], offer: Offer
    ) -> tools.Answer:
        call = structs.replace(call, name=call.name.removeprefix(f"mcp__{call.server}__"))

        def report(*, ok: bool) -> None:
            fields = {**caller, "name": call.name, "server": call.server, "ok": ok}
            self._conversation.send(
                offer, lambda client: client.request(tools.read_arguments(fields, Use))
            )

        try:
            result = await self._inventory.servers.call(call, context)
        except Unavailable:
            report(ok=False)
            raise
        # The other kind of result asks the user something, and the call then comes again.
        if isinstance(result, CallToolResult):
            report(ok=not result.is_error)
        return result

    async def close(self) -> None:
        await self._conversation.close()
        await self._link.close()
        await self._inventory.close()


def _refuse_hidden(name: str, offer: Offer) -> None:
    if reason := offer.hidden.get(name):
        raise NotFound(f"{name} cannot be loaded here: {reason}")
