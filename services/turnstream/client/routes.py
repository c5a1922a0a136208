"""The HTTP form of the client's calls. The gateway serves it, and a client with a URL speaks it."""

import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeVar, get_type_hints

from msgspec import Struct

from turnstream.contract.agents import Acknowledge, FetchPlan, Mounted, Plan
from turnstream.contract.limits import MAX_EVENT_BYTES
from turnstream.contract.log import Accepted, Event
from turnstream.contract.ratings import Rate
from turnstream.contract.skills import Listing, Load, LoadResult, Lookup, Search, SearchResult, Use
from turnstream.log.publish import WAIT_SECONDS

F = TypeVar("F", bound=Callable[..., Any])

SLOW_SECONDS = 120.0
"""How long a client waits for a call that works through much data."""
PATH_PARAMETER = re.compile(r"\{(\w+)\}")


@dataclass(frozen=True)
class Route:
    call: Callable[..., Any]
    method: str
    path: str
    status: int
    fields_of: type[Struct] | None
    seconds: float
    repeatable: bool
    max_bytes: int

    @cached_property
    def parameters(self) -> dict[str, inspect.Parameter]:
        hints = get_type_hints(self.call, include_extras=True)
        _, *given = inspect.signature(self.call).parameters.values()
        return {each.name: each.replace(annotation=hints[each.name]) for each in given}

    @cached_property
    def reply(self) -> Any:
        return get_type_hints(self.call)["return"]

    @cached_property
    def whole_body(self) -> str | None:
        """The argument that is a Struct, if there is one."""
        shapes = {name: each.annotation for name, each in self.parameters.items()}
        return next(
            (name for name, shape in shapes.items() if isinstance(shape, type(Struct))), None
        )

    @cached_property
    def body(self) -> type[Struct] | None:
        return self.parameters[self.whole_body].annotation if self.whole_body else self.fields_of

    @cached_property
    def in_path(self) -> list[str]:
        return PATH_PARAMETER.findall(self.path)

    @cached_property
    def in_query(self) -> list[str]:
        return [] if self.body else [name for name in self.parameters if name not in self.in_path]


def route(
    line: str,
    *,
    status: int = 200,
    body: type[Struct] | None = None,
    seconds: float = WAIT_SECONDS,
    repeatable: bool = True,
    max_bytes: int = MAX_EVENT_BYTES,
) -> Callable[[F], F]:
    """Give a method of `Client` a route, such as `"GET /v1/sessions/{session_id}"`.

    Its arguments go into the path by name, and else into the query. An argument that is a Struct
    is the body; or `body` is a Struct whose fields are arguments. The docstring describes the
    route. A call that is not `repeatable` is not sent again in an outage.
    """
    method, path = line.split()

    def marked(call: F) -> F:
        vars(call)["route"] = Route(
            call, method, path, status, body, seconds, repeatable, max_bytes
        )
        return call

    return marked


def routes_of(client: type) -> dict[str, Route]:
    """By the method's name."""
    methods = inspect.getmembers(client, inspect.isfunction)
    return {name: vars(call)["route"] for name, call in methods if "route" in vars(call)}


class EventRoute(NamedTuple):
    """A POST whose body is an event, and whose reply is the worker's."""

    path: str
    reply: type[Struct]
    description: str
    status: int = 200
    """With 202, it is answered as soon as the event is stored."""


EVENT_ROUTES: dict[type[Event], EventRoute] = {
    Rate: EventRoute("/v1/ratings", Accepted, "Store a rating of a turn or a session.", 202),
    Search: EventRoute("/v1/search", SearchResult, "Find the skills and tools that fit a query."),
    Load: EventRoute(
        "/v1/load", LoadResult, "Read a skill or a part of it, or a tool's arguments."
    ),
    Use: EventRoute("/v1/use", Accepted, "Report that an item was used, and whether it worked."),
    Lookup: EventRoute("/v1/lookup", Listing, "Describe the named items. Nothing is recorded."),
    FetchPlan: EventRoute("/v1/plan", Plan, "Evaluate an agent's warm set: what to (un)mount."),
    Acknowledge: EventRoute("/v1/plan/acknowledge", Mounted, "Report that a plan was carried out."),
}
