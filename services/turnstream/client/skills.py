"""Searching, loading and using skills and MCP tools, and keeping an agent's warm set."""

from collections.abc import Iterable
from typing import Unpack

from turnstream.client.base import BaseClient
from turnstream.client.routes import route
from turnstream.contract.agents import Acknowledge, FetchListing, FetchPlan, Mounted, Plan
from turnstream.contract.catalog import DEFAULT_CATALOG, Mode, Routing
from turnstream.contract.log import Accepted, EventFields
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
from turnstream.skills.catalog.storage import Storage

_TIMEOUT = 10.0


class SkillsClient(BaseClient):
    """A `timeout` is in seconds. Past it the request is dropped, and `NoAnswer` is raised."""

    async def search(
        self,
        query: str,
        *,
        session_id: str | None = None,
        catalog: str = DEFAULT_CATALOG,
        scope: Scope = "all",
        names_only: bool = False,
        trial: bool = False,
        timeout: float = _TIMEOUT,
        context: bool = False,
        exclude: Iterable[str] = (),
        **fields: Unpack[EventFields],
    ) -> SearchResult:
        """The best five, and a text for a model. A `trial` is neither recorded nor counted.

        With `context`, the session's earlier turns count too.
        """
        event = Search(
            query=query,
            session_id=session_id,
            catalog=catalog,
            scope=scope,
            names_only=names_only,
            trial=trial,
            timeout_ms=_milliseconds(timeout),
            context=context,
            exclude=tuple(exclude),
            **fields,
        )
        return (await self.request(event)).reply_as(SearchResult)

    async def load(
        self,
        name: str,
        *,
        session_id: str | None = None,
        catalog: str = DEFAULT_CATALOG,
        server: str | None = None,
        search_id: str | None = None,
        section: str | None = None,
        full: bool = False,
        ref: str | None = None,
        timeout: float = _TIMEOUT,
        **fields: Unpack[EventFields],
    ) -> LoadResult:
        """A brief by default. `ref` wins over `section`, which wins over `full`."""
        event = Load(
            name=name,
            session_id=session_id,
            catalog=catalog,
            server=server,
            search_id=search_id,
            section=section,
            full=full,
            ref=ref,
            timeout_ms=_milliseconds(timeout),
            **fields,
        )
        return (await self.request(event)).reply_as(LoadResult)

    async def use(
        self,
        name: str,
        *,
        ok: bool = True,
        session_id: str | None = None,
        catalog: str = DEFAULT_CATALOG,
        server: str | None = None,
        search_id: str | None = None,
        query: str | None = None,
        **fields: Unpack[EventFields],
    ) -> Accepted:
        """Report that an item was used, and whether it worked. Returns once that is recorded.

        A failure takes back what the item's load taught. A success learns `query`, if given.
        """
        event = Use(
            name=name,
            ok=ok,
            session_id=session_id,
            catalog=catalog,
            server=server,
            search_id=search_id,
            query=query,
            **fields,
        )
        return (await self.request(event)).reply_as(Accepted)

    async def lookup(
        self, names: Iterable[str], *, catalog: str = DEFAULT_CATALOG, timeout: float = _TIMEOUT
    ) -> Listing:
        """One line for each of these that the catalogue has. Nothing is recorded."""
        event = Lookup(names=tuple(names), catalog=catalog, timeout_ms=_milliseconds(timeout))
        return (await self.request(event)).reply_as(Listing)

    async def listing(
        self,
        agent_id: str | None = None,
        *,
        catalog: str = DEFAULT_CATALOG,
        timeout: float = _TIMEOUT,
    ) -> Listing:
        """What to put in a prompt: the agent's warm set and the most used, 20 at most."""
        event = FetchListing(agent_id=agent_id, catalog=catalog, timeout_ms=_milliseconds(timeout))
        return (await self.request(event)).reply_as(Listing)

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
        return (await self.request(event)).reply_as(Plan)

    async def acknowledge(
        self, agent_id: str, plan_id: str, *, failed: Iterable[str] = ()
    ) -> Mounted:
        """The plan was carried out, except that the `failed` could not be mounted."""
        event = Acknowledge(agent_id=agent_id, plan_id=plan_id, failed=tuple(failed))
        return (await self.request(event)).reply_as(Mounted)

    @route("GET /v1/routing")
    async def routing(self) -> Routing:
        """Whether hosts are routed, or left to their own skills."""
        return await Storage(self.log).routing()

    @route("PUT /v1/routing", body=Routing)
    async def set_routing(self, mode: Mode) -> Routing:
        """Switch between routed and native."""
        return await Storage(self.log).set_routing(mode)


def _milliseconds(seconds: float) -> int:
    return round(seconds * 1000)
