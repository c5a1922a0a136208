"""What a host's hooks do, whether they reach the gateway or the stdio server."""

import hashlib
import re
from dataclasses import dataclass

from turnstream.client import Client
from turnstream.contract.codec import encode
from turnstream.contract.emotion import TurnStopped
from turnstream.contract.hosts import HookContext, HookEvent, HookReply
from turnstream.contract.prompt import PromptResult
from turnstream.intent.policy import policy_of
from turnstream.settings import Settings

# The stdio server's tool for hooks. It is never listed, so the model cannot call it.
HOOK_TOOL = "host_event"

# Hosts refuse context of 10,000 UTF-16 units, and a character may take two.
_MOST_CHARACTERS = 4900
_MOST_TYPED = 20
_SLASH_COMMANDS = re.compile(r"(?:\s*+/[^\s/]{1,256}+(?!\S))*")
_MENTION = re.compile(r"(?<![A-Za-z0-9_$])\$([\w:-]{1,256})")


def prompt_deadline(settings: Settings) -> float:
    return settings.hook_timeout + policy_of(settings).llm_wait(settings.hook_intent_path)


def reply_id(turn: object, text: str, *, again: bool = False) -> str:
    """`again` is for a turn that another hook prolonged. A hash of the text could give it away."""
    return _event_id("reply", turn, again, len(text))


def _event_id(*parts: object) -> str:
    return hashlib.sha256(encode(parts)).hexdigest()[:32]


def typed_names(host: str, prompt: str) -> list[str]:
    """What may be skills that the user called for: `/name`, or in Codex `$name`."""
    if host == "codex":
        names = [name.rstrip(":") for name in _MENTION.findall(prompt)]
    else:
        commands = _SLASH_COMMANDS.match(prompt)
        names = [word[1:] for word in commands[0].split()] if commands else []
    return list(dict.fromkeys(filter(None, names)))[:_MOST_TYPED]


def hook_reply(event: HookEvent, context: str | None, warning: str | None = None) -> HookReply:
    """The model gets `context`, and the user sees `warning`."""
    if context and len(context) > _MOST_CHARACTERS:
        context = context[:_MOST_CHARACTERS].rpartition("\n")[0]
    return HookReply(HookContext(event.hook_event_name, context) if context else None, warning)


@dataclass(frozen=True, kw_only=True)
class Turn:
    """One turn of a host's conversation. Sent twice, each of its events counts once."""

    session_id: str
    turn: str | None
    agent_id: str
    catalog: str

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
            event_id=self.turn and _event_id("use", self.turn, name),
        )

    async def reply(self, client: Client, event: HookEvent) -> None:
        if (text := event.last_assistant_message) and text.strip():
            stopped = TurnStopped(
                session_id=self.session_id,
                text=text,
                event_id=reply_id(self.turn, text, again=event.stop_hook_active),
                turn=self.turn,
                agent_id=self.agent_id,
            )
            await client.publish(stopped)
