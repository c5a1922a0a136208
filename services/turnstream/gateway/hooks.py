"""Hosts' hooks. In any outage they are answered `{}` by the deadline, and the turn goes on."""

import asyncio
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from litestar import Litestar, Request, post
from litestar.datastructures import State
from msgspec import structs

from turnstream.client import Client
from turnstream.contract.catalog import DEFAULT_CATALOG
from turnstream.contract.hosts import HookEvent, HookHost, HookReply
from turnstream.contract.limits import check_id
from turnstream.hosts.background import BackgroundTasks, outcome
from turnstream.hosts.hooks import CATCH_UP_SECONDS, Hook, Hooks, Work, prompt_deadline, typed_names
from turnstream.machine.network import is_loopback

# `Client.prompt` keeps its own deadline, and its answer needs a moment to get here.
_GRACE_SECONDS = 0.05


@post("/v1/hooks/{host:str}", status_code=200)
async def hook(
    request: Request[Any, Any, Any],
    client: Client,
    state: State,
    host: HookHost,
    data: HookEvent,
    agent_id: str | None = None,
    catalog: str = DEFAULT_CATALOG,
) -> HookReply:
    """Take a host's own payload for SessionStart, UserPromptSubmit, Stop or SessionEnd."""
    check_id("agent_id", agent_id or host)
    check_id("catalog", catalog)
    if not (request.client and is_loopback(request.client.host)):
        data = structs.replace(data, transcript_path=None)  # It is a file of another machine's.
    seconds = client.settings.hook_timeout
    if data.hook_event_name == "UserPromptSubmit":
        seconds = prompt_deadline(client.settings) + CATCH_UP_SECONDS + _GRACE_SECONDS
    hooks = _GatewayHooks(client, state.background)
    task = state.background.start(hooks.answer(host, data, agent_id or host, catalog))
    await asyncio.wait([task], timeout=seconds)
    return outcome(task) or HookReply()


class _GatewayHooks(Hooks):
    """It keeps nothing between calls, since the next may reach another replica."""

    def __init__(self, client: Client, background: BackgroundTasks) -> None:
        super().__init__(client.settings)
        self._client, self._background = client, background

    async def answer(
        self, host: HookHost, event: HookEvent, agent_id: str, catalog: str
    ) -> HookReply:
        session_id, turn = event.session_id, event.turn or secrets.token_hex(8)
        if not event.turn and event.hook_event_name == "UserPromptSubmit":
            self._background.start(self._client.begin_turn(session_id, turn))
        elif not event.turn and event.hook_event_name == "Stop":
            turn = await self._client.current_turn(session_id)
        return await self._answer(Hook(host, event, session_id, turn, agent_id, catalog))

    async def _start(self, hook: Hook) -> HookReply:
        return hook.reply(await hook.listing(self._client))

    async def _suggest(self, hook: Hook, text: str) -> HookReply:
        result = await hook.prompt(self._client, text)
        if result.search_id and result.suggestions:
            # The load may come through /mcp, where it has no session.
            remembering = self._client.remember_offers(
                result.search_id, result.suggestions, catalog=hook.catalog, agent_id=hook.agent_id
            )
            self._background.start(remembering)
        if names := typed_names(hook.host, text):
            self._background.start(self._count_typed(hook, names))
        return hook.reply(result.context)

    async def _count_typed(self, hook: Hook, names: list[str]) -> None:
        for item in (await self._client.lookup(names, catalog=hook.catalog)).items:
            if item.key in names:
                await hook.used(self._client, item.key)

    async def _send(self, work: Work, seconds: float) -> None:
        await asyncio.wait([self._background.start(work(self._client))], timeout=seconds)


@asynccontextmanager
async def hooks_lifespan(app: Litestar) -> AsyncIterator[None]:
    app.state.background = BackgroundTasks()
    try:
        yield
    finally:
        await app.state.background.close()


ROUTES = [hook]
