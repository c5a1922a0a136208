"""Hosts' hooks. In any outage they are answered `{}` by the deadline, and the turn goes on."""

import asyncio
import logging
import secrets
from collections.abc import Coroutine
from typing import Any, TypeVar

from litestar import Request, post
from msgspec import structs

from turnstream.client import Client
from turnstream.contract.catalog import DEFAULT_CATALOG
from turnstream.contract.hosts import HookEvent, HookHost, HookReply
from turnstream.contract.limits import check_id
from turnstream.hosts.hooks import CATCH_UP_SECONDS, Hook, Hooks, Work, prompt_deadline, typed_names
from turnstream.machine.network import is_loopback

T = TypeVar("T")

logger = logging.getLogger(__name__)

# `Client.prompt` keeps its own deadline, and its answer needs a moment to get here.
_GRACE_SECONDS = 0.05
_PARTING_SECONDS = 1.0


@post("/v1/hooks/{host:str}", status_code=200)
async def hook(
    request: Request[Any, Any, Any],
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
    hooks: GatewayHooks = request.app.state.hooks
    seconds = hooks.settings.hook_timeout
    if data.hook_event_name == "UserPromptSubmit":
        seconds = prompt_deadline(hooks.settings) + CATCH_UP_SECONDS + _GRACE_SECONDS
    task = hooks.behind(hooks.answer(host, data, agent_id or host, catalog))
    await asyncio.wait([task], timeout=seconds)
    return (task.done() and task.result()) or HookReply()


class GatewayHooks(Hooks):
    """It keeps nothing of a session between calls, since the next may reach another replica."""

    def __init__(self, client: Client) -> None:
        self._client, self.settings = client, client.settings
        self._running: set[asyncio.Task[Any]] = set()

    def behind(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T | None]:
        """Work that a host need not wait for, and whose failure it must not see."""

        async def logged() -> T | None:
            try:
                return await work
            except Exception:
                logger.warning("work for a host was left undone", exc_info=True)
                return None

        self._running.add(task := asyncio.create_task(logged()))
        task.add_done_callback(self._running.discard)
        return task

    async def close(self) -> None:
        if self._running:
            await asyncio.wait(self._running, timeout=_PARTING_SECONDS)
        for task in self._running:
            task.cancel()

    async def answer(
        self, host: HookHost, event: HookEvent, agent_id: str, catalog: str
    ) -> HookReply:
        session_id, turn = event.session_id, event.turn or secrets.token_hex(8)
        if not event.turn and event.hook_event_name == "UserPromptSubmit":
            self.behind(self._client.begin_turn(session_id, turn))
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
            self.behind(remembering)
        if names := typed_names(hook.host, text):
            self.behind(self._count_typed(hook, names))
        return hook.reply(result.context)

    async def _count_typed(self, hook: Hook, names: list[str]) -> None:
        for item in (await self._client.lookup(names, catalog=hook.catalog)).items:
            if item.key in names:
                await hook.used(self._client, item.key)

    async def _send(self, work: Work, seconds: float) -> None:
        await asyncio.wait([self.behind(work(self._client))], timeout=seconds)
