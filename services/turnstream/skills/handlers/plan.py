"""Handling what concerns an agent: its plans, its listing, and what others need to know of it."""

from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from turnstream.contract.agents import (
    Acknowledge,
    AgentDescribed,
    Evaluated,
    FetchListing,
    FetchPlan,
    Mounted,
    Plan,
)
from turnstream.contract.log import Record, Stream
from turnstream.contract.skills import Listing, Lookup
from turnstream.log import Log
from turnstream.log.service import Outcome
from turnstream.skills.catalog.library import Edition, Library
from turnstream.skills.catalog.listing import lines, listed_keys, listing
from turnstream.skills.catalog.routing import read_routing
from turnstream.skills.fold import SPEC
from turnstream.skills.handlers.queries import Queries
from turnstream.skills.ranking import Situation, rank
from turnstream.skills.state import agent as agents
from turnstream.skills.state.agent import Agent
from turnstream.skills.state.counters import PERIOD_DAYS, agent_table
from turnstream.skills.state.warm import DAY_MS, SEATS, Evidence, evaluate

# A seat costs tokens in every prompt, so a profile's faint matches get none.
_SHARE_OF_BEST = 0.6
_NOTHING_LISTED = Listing((), "")


class Asker(NamedTuple):
    """What a search, a load or a use needs to know of the agent behind it."""

    group: str | None = None
    warm: Collection[str] = ()


class Planner:
    def __init__(self, log: Log, library: Library, queries: Queries) -> None:
        self._log, self._library, self._queries = log, library, queries

    async def asker(self, agent_id: str | None, catalog: str) -> Asker:
        if agent_id is None:
            return Asker()
        agent: Agent = await self._log.projections.state(SPEC, Stream("agent", agent_id))
        seats = agent.standing_in(catalog).seats
        return Asker(agent.group or None, seats if seats and await self.is_routed() else ())

    async def plan(self, event: FetchPlan, agent: Agent, now: int) -> Outcome:
        records: list[Record] = []
        described = AgentDescribed(
            profile=agent.profile if event.profile is None else event.profile,
            group=agent.group if event.group is None else event.group,
        )
        if (described.profile, described.group) != (agent.profile, agent.group):
            records.append(described)
            agent = agents.fold(agent, described)

        mode = (await read_routing(self._log)).mode
        warm: tuple[str, ...] = ()
        listed = _NOTHING_LISTED
        if mode == "routed":
            edition = await self._library.current(event.catalog)
            evidence = Evidence(
                uses=await self._uses(event, now),
                profile=await self._profile_scores(agent.profile, edition),
                offered=edition.items,
                barred=agent.barred(now),
            )
            standing = evaluate(agent.standing_in(event.catalog), evidence, now)
            records.append(Evaluated(catalog=event.catalog, standing=standing))
            warm = tuple(standing.seats)
            listed = _listing(edition, warm)

        steps = agents.plan(agent, mode, warm, event.mounted)
        plan = Plan(str(event.event_id), mode, steps.unmount, steps.mount, warm, listed)
        return Outcome([*records, steps], plan)

    def acknowledge(self, event: Acknowledge, agent: Agent) -> Outcome:
        record = agents.acknowledge(agent, event)
        return Outcome([record] if record else [], Mounted((record or agent).mounted))

    async def listing(self, event: FetchListing) -> Outcome:
        if not await self.is_routed():
            return Outcome([], _NOTHING_LISTED)
        asker = await self.asker(event.agent_id, event.catalog)
        return Outcome([], _listing(await self._library.current(event.catalog), asker.warm))

    async def lookup(self, event: Lookup) -> Outcome:
        edition = await self._library.current(event.catalog)
        keys = dict.fromkeys(key for name in event.names for key in edition.named(name))
        items = tuple(edition.capability(key, warm=False) for key in keys)
        return Outcome([], Listing(items, lines(items)))

    async def is_routed(self) -> bool:
        return (await read_routing(self._log)).mode == "routed"

    async def _uses(self, event: FetchPlan, now: int) -> dict[str, dict[int, int]]:
        today = now // DAY_MS
        days = today - PERIOD_DAYS, today
        tables = [agent_table(event.catalog, event.agent_id, day) for day in days]
        uses: dict[str, dict[int, int]] = defaultdict(dict)
        for table in await self._log.counters.read_many(tables):
            for field, count in table.items():
                day, _, key = field.decode().partition(":")
                uses[key][int(day)] = count
        return dict(uses)

    async def _profile_scores(self, profile: str, edition: Edition) -> dict[str, float]:
        if not profile.strip():
            return {}
        query = await self._queries.read(profile, edition)
        vectors = (await self._queries.embedder.encode([query.text])).vectors
        ranking = rank(edition.index, query, vectors, self._queries.options, Situation(limit=SEATS))
        least = _SHARE_OF_BEST * max((hit.score for hit in ranking.hits), default=0)
        return {hit.key: hit.score for hit in ranking.hits if hit.fits or hit.score >= least}


def _listing(edition: Edition, warm: Collection[str]) -> Listing:
    keys = listed_keys(warm, edition.statistics.uses, edition.items)
    return listing([edition.capability(key, key in warm) for key in keys], len(edition.index))
