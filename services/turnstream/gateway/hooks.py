"""Hosts' hooks. In any outage they are answered `{}` by the deadline, and the turn goes on."""

import asyncio
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace

from litestar import Litestar, post
from litestar.datastructures import State

from turnstream.client import Client
from turnstream.contract.catalog import DEFAULT_CATALOG
from turnstream.contract.hosts import HookEvent, HookHost, HookReply
from turnstream.contract.limits import check_id
from turnstream.hosts.background import BackgroundTasks, outcome
from turnstream.hosts.hooks import Turn, hook_reply, prompt_deadline, typed_names

# `Client.prompt` keeps its own deadline, and its answer needs a moment to get here.
_GRACE_SECONDS = 0.05


@post("/v1/hooks/{host:str}", status_code=200)
async def hook(
    client: Client,
    state: State,
    host: HookHost,
    data: HookEvent,
    agent_id: str | None = None,
    catalog: str = DEFAULT_CATALOG,
) -> HookReply:
    """Take a host's own payload for SessionStart, UserPromptSubmit or Stop."""
    check_id("agent_id", agent_id or host)
    check_id("catalog", catalog)
    turn = Turn(
        session_id=data.session_id, turn=data.turn, agent_id=agent_id or host, catalog=catalog
    )
    handler, seconds = _Hook(client, state.background, host, data), client.settings.hook_timeout
    match data.hook_event_name:
        case "UserPromptSubmit":
            work, seconds = handler.prompt(turn), prompt_deadline(client.settings) + _GRACE_SECONDS
        case "SessionStart":
            work = turn.listing(client)
        case "Stop":
            work = handler.reply(turn)
        case _:
            return HookReply()
    task = state.background.start(work)
    await asyncio.wait([task], timeout=seconds)
    return hook_reply(data, outcome(task))


@dataclass(frozen=True)
class _Hook:
    client: Client
    background: BackgroundTasks
    host: HookHost
    event: HookEvent

    async def prompt(self, turn: Turn) -> str:
        client, text = self.client, self.event.prompt or ""
        if turn.turn is None:
            begun = secrets.token_hex(8)
            self.background.start(client.begin_turn(turn.session_id, begun))
            turn = replace(turn, turn=begun)
        if not text.strip():
            return ""
        result = await turn.prompt(client, text)
        if result.search_id and result.suggestions:
            # The load may come through /mcp, where it has no session.
            self.background.start(
                client.remember_offers(
                    result.search_id,
                    result.suggestions,
                    catalog=turn.catalog,
                    agent_id=turn.agent_id,
                )
            )
        # DSH's plugin reports `/name` by itself.
        if self.host != "dsh" and (names := typed_names(self.host, text)):
            self.background.start(self._count_typed(turn, names))
        return result.context

    async def _count_typed(self, turn: Turn, names: list[str]) -> None:
        for item in (await self.client.lookup(names, catalog=turn.catalog)).items:
            if item.key in names:
                await turn.used(self.client, item.key)

    async def reply(self, turn: Turn) -> str:
        if turn.turn is None:
            turn = replace(turn, turn=await self.client.current_turn(turn.session_id))
        await turn.reply(self.client, self.event)
        return ""


@asynccontextmanager
async def hooks_lifespan(app: Litestar) -> AsyncIterator[None]:
    app.state.background = BackgroundTasks()
    try:
        yield
    finally:
        await app.state.background.close()


ROUTES = [hook]
