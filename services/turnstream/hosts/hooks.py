"""What a host's hooks do, whether they reach the gateway or the stdio server."""

import asyncio
import hashlib
import re
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from msgspec import structs

from turnstream.client import Client
from turnstream.contract.codec import encode
from turnstream.contract.hosts import HookContext, HookEvent, HookHost, HookReply
from turnstream.contract.prompt import PromptResult
from turnstream.history.conversation import Conversation, Excerpt, Turn, project_tags, storable
from turnstream.history.files import READERS, read_latest
from turnstream.intent.policy import policy_of
from turnstream.settings import Settings

# The stdio server's tool for hooks. It is never listed, so the model cannot call it.
HOOK_TOOL = "host_event"

Work = Callable[[Client], Coroutine[Any, Any, object]]

# Hosts refuse context of 10,000 UTF-16 units, and a character may take two.
_MOST_CHARACTERS = 4900
_MOST_TYPED = 20
_SLASH_COMMANDS = re.compile(r"(?:\s*+/[^\s/]{1,256}+(?!\S))*")
_MENTION = re.compile(r"(?<![A-Za-z0-9_$])\$([\w:-]{1,256})")
# A host writes its transcript a moment after it calls the hook. These are the waits for it.
_LAG_SECONDS = (0.05, 0.1)
# How long a prompt waits for the turn before it to be sent, so that the two are in order.
CATCH_UP_SECONDS = 0.1


def prompt_deadline(settings: Settings) -> float:
    return settings.hook_timeout + policy_of(settings).llm_wait(settings.hook_intent_path)


def typed_names(host: str, prompt: str) -> list[str]:
    """What may be skills that the user called for. DSH's plugin reports them by itself."""
    names = []
    if host == "codex":
        names = [name.rstrip(":") for name in _MENTION.findall(prompt)]
    elif host == "claude-code" and (commands := _SLASH_COMMANDS.match(prompt)):
        names = [word[1:] for word in commands[0].split()]
    return list(dict.fromkeys(filter(None, names)))[:_MOST_TYPED]


@dataclass(frozen=True)
class Hook:
    """One call of a hook. Sent twice, each of its events counts once."""

    host: HookHost
    event: HookEvent
    session_id: str
    turn: str
    agent_id: str
    catalog: str

    def reply(self, context: str | None, warning: str | None = None) -> HookReply:
        """The model gets `context`, and the user sees `warning`."""
        if context and len(context) > _MOST_CHARACTERS:
            context = context[:_MOST_CHARACTERS].rpartition("\n")[0]
        name = self.event.hook_event_name
        return HookReply(HookContext(name, context) if context else None, warning)

    async def listing(self, client: Client) -> str:
        """For these hosts, to be in the listing is to be mounted."""
        plan = await client.plan(self.agent_id, catalog=self.catalog, mounted=())
        await client.acknowledge(self.agent_id, plan.plan_id)
        return plan.listing.text

    async def prompt(
        self, client: Client, text: str, exclude: tuple[str, ...] = (), seconds: float | None = None
    ) -> PromptResult:
        settings = client.settings
        return await client.prompt(
            self.session_id,
            text,
            turn=self.turn,
            agent_id=self.agent_id,
            tags=project_tags(self.event.cwd or ""),
            catalog=self.catalog,
            path=settings.hook_intent_path,
            timeout=seconds or prompt_deadline(settings),
            score=settings.hook_scores_user,
            exclude=exclude,
        )

    async def used(self, client: Client, name: str) -> None:
        await client.use(
            name,
            session_id=self.session_id,
            turn=self.turn,
            agent_id=self.agent_id,
            catalog=self.catalog,
            event_id=hashlib.sha256(encode(("use", self.turn, name))).hexdigest()[:32],
        )

    async def report(self, client: Client, conversation: Conversation) -> None:
        stopped = self.event.hook_event_name == "Stop"
        again = stopped and self.event.stop_hook_active
        score_user = client.settings.hook_scores_user
        await client.add_excerpt(Excerpt(conversation, self.agent_id, score_user, stopped, again))

    async def latest(self) -> Conversation:
        """The transcript's last turns: no hook tells of a refusal, an interruption or a call."""
        host = None if self.host == "dsh" else self.host
        path, found = self.event.transcript_path, None
        if host and path:
            found = await asyncio.to_thread(read_latest, host, Path(path), self.event.session_id)
        turns = found.turns if found else []
        for turn in turns:
            turn.skills = {}  # Hooks report these as they happen.
        folder = (found and found.folder) or self.event.cwd or ""
        return Conversation(self.session_id, turns, host=host, folder=storable(folder))

    async def stopped(self) -> Conversation:
        """With the hook's own reply as that of the last turn."""
        reply = storable(self.event.last_assistant_message or "")
        conversation = await self.latest()
        for seconds in _LAG_SECONDS:
            last = conversation.turns[-1].reply if conversation.turns else reply
            if last.strip().endswith(reply.strip()):
                break
            await asyncio.sleep(seconds)
            conversation = await self.latest()
        turns = conversation.turns
        if not (turns and self._is_about(turns[-1], reply)):
            turns.append(Turn(self.turn, prompt=self.turn))
        if reply.strip():
            written = turns[-1].reply.strip().endswith(reply.strip())
            turns[-1].ended = turns[-1].ended if written else time.time_ns() // 10**6
            turns[-1].reply = reply
        return conversation

    def _is_about(self, turn: Turn, reply: str) -> bool:
        """Else the transcript has nothing yet of this turn."""
        if turn.prompt == self.turn or (reply and turn.reply.strip().endswith(reply.strip())):
            return True
        return self.event.stop_hook_active or not (turn.reply or turn.interrupted)


class Hooks(ABC):
    """What each event calls for. A subclass says how the pipeline is reached."""

    settings: Settings

    @abstractmethod
    async def _start(self, hook: Hook) -> HookReply: ...

    @abstractmethod
    async def _suggest(self, hook: Hook, text: str) -> HookReply: ...

    @abstractmethod
    async def _send(self, work: Work, seconds: float) -> None:
        """Wait for it that long at most. It goes on afterwards, and its failure is not raised."""

    async def _answer(self, hook: Hook) -> HookReply:
        match hook.event.hook_event_name:
            case "SessionStart":
                return await self._start(hook)
            case "UserPromptSubmit":
                return await self._prompt(hook)
            case "Stop" | "SessionEnd" | "StopFailure" | "Interrupt" as name:
                ended = await (hook.stopped() if name == "Stop" else hook.latest())
                if any(turn.user or turn.acted for turn in ended.turns):
                    work = partial(hook.report, conversation=ended)
                    await self._send(work, self.settings.mcp_timeout)
        return HookReply()

    async def _prompt(self, hook: Hook) -> HookReply:
        text = hook.event.prompt or ""
        text = text if hook.host == "dsh" else READERS[hook.host].typed(text)
        reading = asyncio.create_task(hook.latest())

        async def catch_up(client: Client) -> None:
            """An interrupted turn had no Stop."""
            before = await asyncio.shield(reading)
            # The transcript may have this very message already.
            turns = before.turns
            if turns and turns[-1].user == storable(text) and not turns[-1].acted:
                turns = turns[:-1]
            if turns and (turns[-1].interrupted or not turns[-1].reply):
                await hook.report(client, structs.replace(before, turns=turns))

        if hook.event.transcript_path:
            await self._send(catch_up, CATCH_UP_SECONDS)
        if reading.done():  # The host's `cwd` follows the agent into subfolders.
            hook = replace(hook, event=structs.replace(hook.event, cwd=reading.result().folder))
        return await self._suggest(hook, text) if text.strip() else HookReply()
