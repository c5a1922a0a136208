"""Handling what concerns an agent: its plans, its listing, and what others need to know of it."""

from collections import defaultdict
from collections.abc import Collection

from turnstream.contract.agents import (
    Acknowledge,
    AgentDescribed,
    Evaluated,
    FetchListing,
    FetchPlan,
    Mounted,
    Plan,
)
from turnstream.contract.log import Record
from turnstream.contract.skills import Listing, Lookup
from turnstream.log.service import Moment, Outcome
from turnstream.skills.catalog.library import Edition
from turnstream.skills.catalog.listing import lines, listed_keys, listing
from turnstream.skills.handlers.context import Context
from turnstream.skills.ranking.result import Situation
from turnstream.skills.ranking.search import rank
from turnstream.skills.state import agent as agents
from turnstream.skills.state.agent import Agent
from turnstream.skills.state.counters import PERIOD_DAYS, agent_table
from turnstream.skills.state.warm import DAY_MS, SEATS, Evidence, evaluate

# A seat costs tokens in every prompt, so a profile's faint matches get none.
_SHARE_OF_BEST = 0.6
_NOTHING_LISTED = Listing((), "")


async def plan(context: Context, event: FetchPlan, agent: Agent, moment: Moment) -> Outcome:
    now = moment.now_ms
    records: list[Record] = []
    described = AgentDescribed(
        profile=agent.profile if event.profile is None else event.profile,
        group=agent.group if event.group is None else event.group,
    )
    if (described.profile, described.group) != (agent.profile, agent.group):
        records.append(described)
        agent = agents.fold(agent, described)

    mode = (await context.library.storage.routing()).mode
    warm: tuple[str, ...] = ()
    listed = _NOTHING_LISTED
    if mode == "routed":
        edition = await context.library.current(event.catalog)
        evidence = Evidence(
            uses=await _uses(context, event, now),
            profile=await _profile_scores(context, agent.profile, edition),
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


async def acknowledge(context: Context, event: Acknowledge, agent: Agent, _: Moment) -> Outcome:
    record = agents.acknowledge(agent, event)
    return Outcome([record] if record else [], Mounted((record or agent).mounted))


async def fetch_listing(context: Context, event: FetchListing, *_: object) -> Outcome:
    if not await context.is_routed():
        return Outcome([], _NOTHING_LISTED)
    asker = await context.asker(event.agent_id, event.catalog)
    return Outcome([], _listing(await context.library.current(event.catalog), asker.warm))


async def lookup(context: Context, event: Lookup, *_: object) -> Outcome:
    edition = await context.library.current(event.catalog)
    keys = dict.fromkeys(key for name in event.names for key in edition.named(name))
    items = tuple(edition.capability(key, warm=False) for key in keys)
    return Outcome([], Listing(items, lines(items)))


async def _uses(context: Context, event: FetchPlan, now: int) -> dict[str, dict[int, int]]:
    today = now // DAY_MS
    days = today - PERIOD_DAYS, today
    tables = [agent_table(event.catalog, event.agent_id, day) for day in days]
    uses: dict[str, dict[int, int]] = defaultdict(dict)
    for table in await context.log.counters.read_many(tables):
        for field, count in table.items():
            day, _, key = field.decode().partition(":")
            uses[key][int(day)] = count
    return dict(uses)


async def _profile_scores(context: Context, profile: str, edition: Edition) -> dict[str, float]:
    if not profile.strip():
        return {}
    query = await context.read(profile, edition)
    vectors = (await context.embedder.encode([query.text])).vectors
    situation = Situation(corrections=edition.learning.held.corrections, limit=SEATS)
    ranking = rank(edition.index, query, vectors, context.options, situation)
    least = _SHARE_OF_BEST * max((hit.score for hit in ranking.hits), default=0)
    return {hit.key: hit.score for hit in ranking.hits if hit.fits or hit.score >= least}


def _listing(edition: Edition, warm: Collection[str]) -> Listing:
    keys = listed_keys(warm, edition.learning.uses, edition.items)
    return listing([edition.capability(key, key in warm) for key in keys], len(edition.index))
