"""Hooks, as the hosts themselves spell them."""

from typing import Literal

from msgspec import Struct

from turnstream.contract.limits import Id, check_text

HookHost = Literal["claude-code", "codex", "dsh"]


class HookEvent(Struct, frozen=True):
    """The part of a hook's payload that matters here. Other fields and events are ignored."""

    hook_event_name: str
    session_id: Id
    prompt_id: Id | None = None
    """Claude Code's name for the turn."""
    turn_id: Id | None = None
    """Codex's name for the turn."""
    cwd: str | None = None
    transcript_path: str | None = None
    """Read only on the host's own machine, and only for this session's turns."""
    prompt: str | None = None
    last_assistant_message: str | None = None
    stop_hook_active: bool = False

    def __post_init__(self) -> None:
        check_text("prompt", self.prompt or "")
        check_text("last_assistant_message", self.last_assistant_message or "")

    @property
    def turn(self) -> str | None:
        return self.prompt_id or self.turn_id


class HookContext(Struct, frozen=True, rename="camel"):
    hook_event_name: str
    additional_context: str


class HookReply(Struct, frozen=True, rename="camel", omit_defaults=True):
    """`{}` unless there is something to say."""

    hook_specific_output: HookContext | None = None
    system_message: str | None = None
    """A warning that the host shows to the user."""


class Step(Struct, frozen=True):
    """`text` is what to paste into `file`. A step that only explains has neither."""

    says: str
    file: str | None = None
    text: str | None = None


class Connection(Struct, frozen=True):
    host: str
    url: str
    agent_id: str
    catalog: str
    steps: list[Step]
