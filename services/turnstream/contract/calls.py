"""What an agent did in a turn: its tool calls, and the counts that a record keeps of them."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from turnstream.contract.limits import Id

MAX_CALLS = 10_000
OTHER_TOOLS = "(other)"
"""Stands for the tools that a record or a session has no room to name."""

CallOutcome = Literal["ok", "error", "rejected"]


class Call(Struct, frozen=True, omit_defaults=True, gc=False):
    tool: Id
    outcome: CallOutcome = "ok"
    digest: Id | None = None
    """Equal for calls with equal arguments, so that a repeat can be noticed. It is never stored."""


Calls = Annotated[tuple[Call, ...], Meta(max_length=MAX_CALLS)]


class ToolCounts(Struct, frozen=True, omit_defaults=True, gc=False):
    calls: int
    errors: int = 0
    rejected: int = 0
