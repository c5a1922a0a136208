"""A host's hooks, answered by its own stdio server, which thereby knows the session and the turn.

Each window of a host runs its own server, so two conversations never mix.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import cast

from msgspec import structs

from turnstream.client import Client
from turnstream.contract.errors import Unavailable
from turnstream.contract.hosts import HookEvent, HookHost, HookReply
from turnstream.contract.skills import Load
from turnstream.hosts.claude_code import remember_window
from turnstream.hosts.codex import built_in_folder
from turnstream.hosts.hooks import Hook, Hooks, Work, prompt_deadline, typed_names
from turnstream.hosts.inventory import Inventory
from turnstream.hosts.link import Link
from turnstream.hosts.offer import Offer, Setup
from turnstream.log.publish import new_id
from turnstream.settings import Settings
from turnstream.skills.catalog.listing import listing

# Nobody waits for a prompt that is sent after an outage.
_LATE_SECONDS = 30.0


class HostEvent(HookEvent, frozen=True):
    skill: str | None = None
    """What the model ran with Claude Code's own Skill tool."""
    context_window_size: int | None = None


class Conversation(Hooks):
    def __init__(self, settings: Settings, setup: Setup, link: Link, inventory: Inventory) -> None:
        self.settings, self._setup, self._link, self._inventory = settings, setup, link, inventory
        self.session_id: str | None = None
        self.turn: str | None = None
        self._last: Hook | None = None
        self._listed_in: str | None = None
        self._last_prompt: object = None
        self._warned_of: str | None = None

    async def answer(self, event: HostEvent) -> HookReply:
        begins = event.hook_event_name == "UserPromptSubmit" or event.session_id != self.session_id
        self.session_id = event.session_id
        # Another hook may come while this one waits.
        self.turn = turn = event.turn or (None if begins else self.turn) or new_id()
        self._offer = offer = await self._inventory.current(with_tools=False)
        host, setup = cast(HookHost, self._setup.host), self._setup
        session_id = setup.session_id or event.session_id
        hook = Hook(host, event, session_id, turn, setup.agent_id or host, offer.catalog)
        if event.transcript_path:
            if self._last and self._last.event.session_id != event.session_id:
                await self.close()
            self._last = hook
        if event.context_window_size:
            remember_window(self.settings.home, event.context_window_size)
        if (name := (event.skill or "").lstrip("/")) in offer.local.items:
            self._ran(hook, offer, name)
        return await self._answer(hook)

    async def close(self) -> None:
        """An interrupted last turn has no hook of its own."""
        if last := self._last:
            ended = structs.replace(last.event, hook_event_name="SessionEnd")
            await self._answer(replace(last, event=ended))

    async def _start(self, hook: Hook) -> HookReply:
        """The listing goes with the next prompt."""
        self._listed_in = None
        return HookReply()

    async def _send(self, work: Work, seconds: float) -> None:
        self._link.send(work)
        # A host that runs one prompt ends this process as soon as the hook returns.
        await self._link.sent(seconds)

    async def _suggest(self, hook: Hook, text: str) -> HookReply:
        # Connected both for the user and for the project, a host sends it twice.
        if self._last_prompt == (asked := (hook.session_id, hook.turn, hash(text))):
            return HookReply()
        self._last_prompt, event, offer = asked, hook.event, self._offer
        first, warning = self._listed_in != event.session_id, None
        self._listed_in = event.session_id
        self._link.wake()
        seconds = prompt_deadline(self.settings) + self.settings.mcp_timeout
        try:
            listed, suggested = await self._link.ask(
                lambda client: self._route(client, hook, offer, text, first=first), seconds
            )
        except Unavailable as outage:
            listed, suggested = listing((), len(offer.local.items)).text if first else "", None
            if self._warned_of != outage.message:
                self._warned_of = outage.message
                warning = f"{outage.message}. Meanwhile, skills are matched by their words alone."
        else:
            self._warned_of = None
        if suggested is None:
            self.send(offer, lambda client: _prompt_late(client, hook, offer, text))
            suggested = await asyncio.to_thread(offer.local.suggestions, text)
        typed = [name for name in typed_names(hook.host, text) if name in offer.local.items]
        for name in typed:
            self.send(offer, partial(hook.used, name=name))
        parts = (listed, listed and _built_in(offer), "" if typed else suggested)
        return hook.reply("\n".join(filter(None, parts)), warning)

    async def _route(
        self, client: Client, hook: Hook, offer: Offer, text: str, *, first: bool
    ) -> tuple[str, str | None]:
        """The listing, and the suggestions: None if only the search was late."""
        await offer.pushed(client)
        listed = await hook.listing(client) if first else ""
        result = await hook.prompt(client, text, offer.exclude)
        if "turn" in result.missing or {"intent", "search"} <= set(result.missing):
            raise Unavailable("turnstream is not answering")
        return listed, None if "search" in result.missing else result.context

    def _ran(self, hook: Hook, offer: Offer, name: str) -> None:
        """The host has read the skill in, and a load is what teaches the ranker."""
        load = Load(
            name=name,
            full=True,
            event_id=new_id(),
            session_id=hook.session_id,
            turn=hook.turn,
            agent_id=hook.agent_id,
            catalog=hook.catalog,
        )
        self.send(offer, lambda client: client.request(load))
        self.send(offer, lambda client: hook.used(client, name))

    def send(self, offer: Offer, work: Callable[[Client], Awaitable[object]]) -> None:
        async def once_pushed(client: Client) -> None:
            await offer.pushed(client)
            await work(client)

        self._link.send(once_pushed)


async def _prompt_late(client: Client, hook: Hook, offer: Offer, text: str) -> None:
    """Workers start one by one, so a part may be missing at first. A repeat counts once."""
    deadline = time.monotonic() + _LATE_SECONDS
    while missing := (await hook.prompt(client, text, offer.exclude, _LATE_SECONDS)).missing:
        if "turn" in missing:
            raise Unavailable("turnstream is not answering")
        if time.monotonic() > deadline:
            return
        await asyncio.sleep(1)


def _built_in(offer: Offer) -> str:
    """Codex can only stop listing all its skills, so its own are named here."""
    root = built_in_folder().resolve()
    items = offer.local.items.values()
    names = [item.key for item in items if item.folder and Path(item.folder).is_relative_to(root)]
    return f"Built-in skills: {', '.join(names)}" if names else ""
