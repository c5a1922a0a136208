"""Routes of the skill router."""

from typing import TypeVar

from litestar import get, post, put
from msgspec import structs

from turnstream.client import Client
from turnstream.contract.agents import Acknowledge, FetchPlan, Mounted, Plan
from turnstream.contract.catalog import (
    DEFAULT_CATALOG,
    Routing,
)
from turnstream.contract.log import Accepted, Request
from turnstream.contract.skills import Listing, Load, LoadResult, Lookup, Search, SearchResult, Use

R = TypeVar("R", bound=Request)

_LEAST_TIMEOUT_MS = 2000


def _answerable(request: R) -> R:
    """A 504 must mean that the workers are in trouble, not that a caller allowed them no time."""
    return structs.replace(request, timeout_ms=max(request.timeout_ms, _LEAST_TIMEOUT_MS))


@post("/v1/search", status_code=200)
async def search(client: Client, data: Search) -> SearchResult:
    """Find the skills and MCP tools that fit a query."""
    return (await client.request(_answerable(data))).reply_as(SearchResult)


@post("/v1/load", status_code=200)
async def load(client: Client, data: Load) -> LoadResult:
    """Read a skill (its brief, a section, a file or all of it), or a tool's arguments."""
    return (await client.request(_answerable(data))).reply_as(LoadResult)


@post("/v1/use", status_code=200)
async def use(client: Client, data: Use) -> Accepted:
    """Report that an item was used, and whether it worked."""
    return (await client.request(data)).reply_as(Accepted)


@post("/v1/lookup", status_code=200)
async def lookup(client: Client, data: Lookup) -> Listing:
    """Describe the named items. Nothing is recorded."""
    return (await client.request(_answerable(data))).reply_as(Listing)


@get("/v1/listing")
async def listing(
    client: Client, agent_id: str | None = None, catalog: str = DEFAULT_CATALOG
) -> Listing:
    """What to put in a prompt: the agent's warm set and the most used items."""
    return await client.listing(agent_id, catalog=catalog)


@post("/v1/plan", status_code=200)
async def plan(client: Client, data: FetchPlan) -> Plan:
    """Evaluate an agent's warm set, and get what to unmount and mount."""
    # A repeated id would be answered with a plan that is never recorded.
    return (await client.request(structs.replace(_answerable(data), event_id=None))).reply_as(Plan)


@post("/v1/plan/acknowledge", status_code=200)
async def acknowledge(client: Client, data: Acknowledge) -> Mounted:
    """Report that a plan was carried out."""
    return (await client.request(data)).reply_as(Mounted)


@get("/v1/routing")
async def routing(client: Client) -> Routing:
    """Whether hosts are routed, or left to their own skills."""
    return await client.routing()


@put("/v1/routing")
async def set_routing(client: Client, data: Routing) -> Routing:
    """Switch between routed and native."""
    return await client.set_routing(data.mode)


ROUTES = [
    search,
    load,
    use,
    lookup,
    listing,
    plan,
    acknowledge,
    routing,
    set_routing,
]
