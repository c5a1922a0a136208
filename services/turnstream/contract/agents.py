"""An agent's warm set: plans, their acknowledgements, and the listing for its prompt."""

from typing import Annotated

from msgspec import Meta, Struct

from turnstream.contract.catalog import DEFAULT_CATALOG, Mode
from turnstream.contract.limits import Id
from turnstream.contract.log import Event, Record, Request, Stream
from turnstream.contract.skills import ItemName, Listing

Keys = Annotated[tuple[ItemName, ...], Meta(max_length=100)]


class FetchPlan(Request, frozen=True, kw_only=True, tag="fetch_plan"):
    """`profile` and `group` are remembered until given again; an empty one clears it."""

    agent_id: Id
    catalog: Id = DEFAULT_CATALOG
    profile: Annotated[str, Meta(max_length=4000)] | None = None
    group: Annotated[str, Meta(max_length=256)] | None = None
    mounted: Keys | None = None
    """What the host really has, if it knows: an empty list after a restart that lost it all."""

    @property
    def stream(self) -> Stream:
        return Stream("agent", self.agent_id)


class Acknowledge(Event, frozen=True, kw_only=True, tag="acknowledge"):
    agent_id: Id
    plan_id: Id
    failed: Keys = ()
    """What the plan said to mount, and the host could not."""

    @property
    def stream(self) -> Stream:
        return Stream("agent", self.agent_id)


class FetchListing(Request, frozen=True, kw_only=True, tag="fetch_listing"):
    catalog: Id = DEFAULT_CATALOG


class Plan(Struct, frozen=True):
    """Unmount first (what is not there needs nothing), then mount, then acknowledge."""

    plan_id: str
    mode: Mode
    unmount: tuple[str, ...]
    mount: tuple[str, ...]
    warm: tuple[str, ...]
    listing: Listing


class Mounted(Struct, frozen=True):
    mounted: tuple[str, ...]


class AgentDescribed(Record, frozen=True, kw_only=True, tag="agent_described"):
    profile: str
    group: str


class Standing(Struct, frozen=True):
    seats: dict[str, int] = {}
    """When each took its seat, strongest first."""
    challengers: tuple[str, ...] = ()
    """Won the last evaluation, and take a seat if they win the next."""
    lapsed: tuple[str, ...] = ()
    """Lost a seat by lying idle. The profile alone does not bring these back."""


class Evaluated(Record, frozen=True, kw_only=True, tag="evaluated"):
    catalog: str
    standing: Standing


class Planned(Record, frozen=True, kw_only=True, tag="planned"):
    """Its `event_id` is the plan's id."""

    mode: Mode
    keep: tuple[str, ...]
    unmount: tuple[str, ...]
    mount: tuple[str, ...]


class Acknowledged(Record, frozen=True, kw_only=True, tag="acknowledged"):
    plan_id: str
    mounted: tuple[str, ...]
    failed: tuple[str, ...]
