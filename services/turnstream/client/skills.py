"""Searching, loading and using skills and MCP tools, and keeping an agent's warm set."""

from collections.abc import Iterable
from typing import TypeVar

from turnstream.client.base import BaseClient
from turnstream.contract.agents import Acknowledge, FetchListing, FetchPlan, Mounted, Plan
from turnstream.contract.catalog import DEFAULT_CATALOG, Mode, Routing
from turnstream.contract.log import Accepted, Event
from turnstream.contract.skills import (
    Listing,
    Load,
    LoadResult,
    Lookup,
    Scope,
    Search,
    SearchResult,
    Use,
)
from turnstream.log import Log
from turnstream.skills.catalog.routing import read_routing, write_routing

T = TypeVar("T")

_TIMEOUT = 10.0


async def ask(log: Log, event: Event, reply: type[T]) -> T:
    """Publish a query event, and wait for a skills worker's reply."""
    return (await log.publisher.request("queries", event)).reply_as(reply)


class SkillsClient(BaseClient):
    """A `timeout` is in seconds. Past it the request is dropped, and `NoAnswer` is raised."""

    async def search(
        self,
        query: str,
        *,
        session_id: str | None = None,
        agent_id: str | None = None,
        catalog: str = DEFAULT_CATALOG,
        scope: Scope = "all",
        names_only: bool = False,
        trial: bool = False,
        event_id: str | None = None,
        timeout: float = _TIMEOUT,
    ) -> SearchResult:
        """The best five, and a text for a model. A `trial` is neither recorded nor counted."""
        event = Search(
            query=query,
            session_id=session_id,
            agent_id=agent_id,
            catalog=catalog,
            scope=scope,
            names_only=names_only,
            trial=trial,
            event_id=event_id,
            timeout_ms=_milliseconds(timeout),
        )
        return await ask(self.log, event, SearchResult)

    async def load(
        self,
        name: str,
        *,
        session_id: str | None = None,
        agent_id: str | None = None,
        catalog: str = DEFAULT_CATALOG,
        server: str | None = None,
        search_id: str | None = None,
        section: str | None = None,
        full: bool = False,
        ref: str | None = None,
        event_id: str | None = None,
        timeout: float = _TIMEOUT,
    ) -> LoadResult:
        """A brief by default. `ref` wins over `section`, which wins over `full`."""
        event = Load(
            name=name,
            session_id=session_id,
            agent_id=agent_id,
            catalog=catalog,
            server=server,
            search_id=search_id,
            section=section,
            full=full,
            ref=ref,
            event_id=event_id,
            timeout_ms=_milliseconds(timeout),
        )
        return await ask(self.log, event, LoadResult)

    async def use(
        self,
        name: str,
        *,
        ok: bool = True,
        session_id: str | None = None,
        agent_id: str | None = None,
        catalog: str = DEFAULT_CATALOG,
        server: str | None = None,
        event_id: str | None = None,
    ) -> Accepted:
        """Report that an item was used, and whether it worked. Returns once that is recorded."""
        event = Use(
            name=name,
            ok=ok,
            session_id=session_id,
            agent_id=agent_id,
            catalog=catalog,
            server=server,
            event_id=event_id,
        )
        return await ask(self.log, event, Accepted)

    async def lookup(
        self, names: Iterable[str], *, catalog: str = DEFAULT_CATALOG, timeout: float = _TIMEOUT
    ) -> Listing:
        """One line for each of these that the catalogue has. Nothing is recorded."""
        event = Lookup(names=tuple(names), catalog=catalog, timeout_ms=_milliseconds(timeout))
        return await ask(self.log, event, Listing)

    async def listing(
        self,
        agent_id: str | None = None,
        *,
        catalog: str = DEFAULT_CATALOG,
        timeout: float = _TIMEOUT,
    ) -> Listing:
        """What to put in a prompt: the agent's warm set and the most used, 20 at most."""
        event = FetchListing(agent_id=agent_id, catalog=catalog, timeout_ms=_milliseconds(timeout))
        return await ask(self.log, event, Listing)

    async def plan(
        self,
        agent_id: str,
        *,
        catalog: str = DEFAULT_CATALOG,
        profile: str | None = None,
        group: str | None = None,
        mounted: Iterable[str] | None = None,
        timeout: float = _TIMEOUT,
    ) -> Plan:
        """Evaluate the agent's warm set. Unmount, then mount, then `acknowledge`."""
        event = FetchPlan(
            agent_id=agent_id,
            catalog=catalog,
            profile=profile,
            group=group,
            mounted=None if mounted is None else tuple(mounted),
            timeout_ms=_milliseconds(timeout),
        )
        return await ask(self.log, event, Plan)

    async def acknowledge(
        self, agent_id: str, plan_id: str, *, failed: Iterable[str] = ()
    ) -> Mounted:
        """The plan was carried out, except that the `failed` could not be mounted."""
        event = Acknowledge(agent_id=agent_id, plan_id=plan_id, failed=tuple(failed))
        return await ask(self.log, event, Mounted)

    async def routing(self) -> Routing:
        return await read_routing(self.log)

    async def set_routing(self, mode: Mode) -> Routing:
        return await write_routing(self.log, mode)


def _milliseconds(seconds: float) -> int:
    return round(seconds * 1000)
