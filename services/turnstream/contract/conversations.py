"""A whole conversation in one call: what `POST /v1/conversations` takes and answers."""

from typing import Annotated, Any

from msgspec import Meta, Struct

from turnstream.contract.limits import MIB, Id
from turnstream.contract.log import Tags, Traceparent, UnixMs

MAX_MESSAGES = 10_000
MAX_CONVERSATION_BYTES = 32 * MIB

Messages = Annotated[list[Any], Meta(max_length=MAX_MESSAGES)]


class ConversationBody(Struct, frozen=True):
    session_id: Id
    messages: Messages
    """So far, as OpenAI's Chat Completions or Responses, or Anthropic's Messages, has it."""
    catalog: Id | None = None
    """A call of a tool that this catalogue has also counts as a use of it."""
    user_id: Id | None = None
    agent_id: Id | None = None
    tags: Tags = ()
    traceparent: Traceparent | None = None
    occurred: UnixMs | None = None
    past: bool = False
    """It is history, as is any that occurred over a day ago: it fires no webhook or alert."""


class Added(Struct, frozen=True):
    turns: int
    """How many were new, the user's and the assistant's."""
