"""The one shape of a conversation, whichever program wrote it. Times are Unix milliseconds."""

from pathlib import PureWindowsPath
from typing import Literal

from msgspec import Struct, field

from turnstream.contract import log
from turnstream.contract.calls import Call
from turnstream.contract.limits import MAX_TEXT_BYTES, Id
from turnstream.contract.ratings import Rating

Host = Literal["claude-code", "codex"]
Source = Literal["claude-code", "codex", "messages"]

MOST_CHARACTERS = MAX_TEXT_BYTES // 4
"""A longer message is cut, so that it fits an event in any script."""
_LONGEST_TAG = 64


class Usage(Struct, frozen=True):
    request: str
    """What it was used for. After a mere "yes", that is the request before."""
    time: int | None = None
    ok: bool = True


class Turn(Struct, omit_defaults=True):
    """One message of the user's, and what the assistant did until the next."""

    id: log.Turn | None
    user: str = ""
    """Empty where the host began the turn."""
    time: int | None = None
    calls: list[Call] = field(default_factory=list)
    interrupted: bool = False
    reply: str = ""
    """The last one. It is empty if the assistant went on to call a tool."""
    ended: int | None = None
    skills: dict[str, Usage] = field(default_factory=dict)
    """By name. In a list of messages, any tool may turn out to be a catalogue's."""
    prompt: str = ""
    """The id that the host's hooks give. Words typed in mid-turn share that of the turn before."""
    origin: str = ""
    """The same in every copy of the turn, since a forked session repeats its parent's."""

    @property
    def last_time(self) -> int | None:
        return self.ended or self.time

    @property
    def acted(self) -> bool:
        return bool(self.reply or self.calls or self.interrupted)


class Conversation(Struct, omit_defaults=True):
    id: Id
    turns: list[Turn]
    user_id: Id | None = None
    tags: log.Tags = ()
    rating: Rating | None = None
    host: Host | None = None
    folder: str = ""
    """Where the host was started."""

    @property
    def started(self) -> int | None:
        return self.turns[0].time if self.turns else None


class Excerpt(Struct, omit_defaults=True):
    """The latest turns of a host's session, as a hook found them."""

    conversation: Conversation
    agent_id: Id
    score_user: bool = True
    stopped: bool = False
    """The last turn has just ended, and its reply is the hook's own."""
    again: bool = False
    """It had ended once before, and another hook prolonged it."""


def project_tags(folder: str) -> tuple[str, ...]:
    # This kind of path takes either slash, and a transcript may come from another machine.
    name = storable(PureWindowsPath(folder).name)
    return (f"project:{name}"[:_LONGEST_TAG],) if name else ()


def storable(text: str) -> str:
    """Half of a surrogate pair, which a host leaves when it cuts a text, is not UTF-8."""
    return text[:MOST_CHARACTERS].encode(errors="replace").decode()
