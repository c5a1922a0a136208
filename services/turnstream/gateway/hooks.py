"""Hosts' hooks. In any outage they are answered `{}` by the deadline, and the turn goes on."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from litestar import Litestar, post
from litestar.datastructures import State

from turnstream.client import Client
from turnstream.contract.catalog import DEFAULT_CATALOG
from turnstream.contract.hosts import HookContext, HookEvent, HookHost, HookReply
from turnstream.contract.limits import check_id
from turnstream.contract.skills import Search
from turnstream.gateway import host_context
from turnstream.gateway.background import BackgroundTasks, outcome
from turnstream.gateway.suggest import suggest
from turnstream.log.publish import new_id

# Hosts refuse context of 10,000 UTF-16 units, and a character may take two.
_MOST_CHARACTERS = 4900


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
    context = await _Hook(client, state.background, data, agent_id or host, catalog).handle()
    if not context:
        return HookReply()
    if len(context) > _MOST_CHARACTERS:
        context = context[:_MOST_CHARACTERS].rpartition("\n")[0]
    return HookReply(HookContext(data.hook_event_name, context))


@dataclass(frozen=True)
class _Hook:
    client: Client
    background: BackgroundTasks
    event: HookEvent
    agent_id: str
    catalog: str

    async def handle(self) -> str | None:
        match self.event.hook_event_name:
            case "UserPromptSubmit":
                return await self._prompt(self.event.prompt or "")
            case "SessionStart":
                work = self._listing()
            case "Stop":
                work = self._reply(self.event.last_assistant_message or "")
            case _:
                return None
        task = self.background.start(work)
        await asyncio.wait([task], timeout=self.client.settings.hook_timeout)
        return outcome(task)

    async def _listing(self) -> str:
        """For these hosts, to be in the listing is to be mounted."""
        plan = await self.client.plan(self.agent_id, catalog=self.catalog, mounted=())
        self.background.start(self.client.acknowledge(self.agent_id, plan.plan_id))
        return plan.listing.text

    async def _prompt(self, text: str) -> str:
        client, session_id = self.client, self.event.session_id
        turn = self.event.turn or new_id()
        if not self.event.turn:
            self.background.start(host_context.begin_turn(client.log, session_id, turn))
        if not text.strip():
            return ""
        event_id = host_context.digest("prompt", turn, text)
        if client.settings.hook_scores_user:
            self.background.start(
                client.publish_turn(
                    session_id, text, event_id=event_id, turn=self.event.turn, role="user"
                )
            )
        search = Search(
            query=text,
            session_id=session_id,
            agent_id=self.agent_id,
            catalog=self.catalog,
            event_id=event_id,
        )
        return await suggest(client, self.background, search, event_id)

    async def _reply(self, text: str) -> str:
        """The same words in the same turn are one reply; in another turn they are another."""
        event = self.event
        if text.strip():
            turn = event.turn or await host_context.current_turn(self.client.log, event.session_id)
            event_id = host_context.digest("reply", turn, event.stop_hook_active, text)
            await self.client.publish_turn(
                event.session_id, text, event_id=event_id, turn=event.turn
            )
        return ""


@asynccontextmanager
async def hooks_lifespan(app: Litestar) -> AsyncIterator[None]:
    app.state.background = BackgroundTasks()
    try:
        yield
    finally:
        await app.state.background.close()


ROUTES = [hook]
