"""What to add to a user's prompt: the few skills that clearly fit, found within a deadline."""

import asyncio
from collections.abc import Sequence

from turnstream.client import Client
from turnstream.client.skills import ask
from turnstream.contract.skills import Capability, Search, SearchResult
from turnstream.gateway.background import BackgroundTasks, outcome
from turnstream.gateway.host_context import remember_offers
from turnstream.intent.policy import policy_of
from turnstream.settings import Settings
from turnstream.skills.catalog.listing import lines

_MOST_FROM_SEARCH = 3
_MOST_SUGGESTED = 5
_MOST_LOOKED_UP = 100
# The rest of the deadline is for the rules to answer instead, and for looking up capabilities.
_INTENT_SHARE = 0.6
_OPENING = "These may fit this request. If one does, read it with capability_load before you act:"


def prompt_deadline(settings: Settings) -> float:
    return settings.hook_timeout + policy_of(settings).llm_wait(settings.hook_intent_path)


async def suggest(
    client: Client, background: BackgroundTasks, search: Search, event_id: str
) -> str:
    """Whatever has answered by the deadline counts; the rest is left out."""
    deadline = prompt_deadline(client.settings)
    routing = background.start(client.routing())
    intended = background.start(_intended(client, search, event_id, deadline))
    searched = background.start(ask(client.log, search, SearchResult))
    await asyncio.wait([routing, intended, searched], timeout=deadline)

    mode, result = outcome(routing), outcome(searched)
    if mode is None or mode.mode == "native":
        return ""
    fitting = [match for match in result.matches if match.fits] if result else []
    fitting = fitting[:_MOST_FROM_SEARCH]
    offered = {item.key: item for item in [*(outcome(intended) or ()), *fitting]}
    if not offered:
        return ""
    if result:
        background.start(remember_offers(client.log, search, result.search_id, fitting))
    return f"{_OPENING}\n{lines(list(offered.values())[:_MOST_SUGGESTED])}"


async def _intended(
    client: Client, search: Search, event_id: str, deadline: float
) -> Sequence[Capability]:
    settings = client.settings
    routed = await client.intent(
        search.query,
        session_id=search.session_id,
        path=settings.hook_intent_path,
        event_id=event_id,
        timeout=deadline - settings.hook_timeout * (1 - _INTENT_SHARE),
    )
    if not routed.capabilities:
        return ()
    names = routed.capabilities[:_MOST_LOOKED_UP]
    return (await client.lookup(names, catalog=search.catalog, timeout=deadline)).items
