"""The text of a search, as a model reads it."""

from collections import Counter
from collections.abc import Mapping

from turnstream.skills.catalog.item import Item, summary
from turnstream.skills.ranking.result import Hit, Ranking

_SERVERS_NAMED = 30
_HOW_TO_LOAD = (
    'To read one, call capability_load(name="<name>"). It gives a brief of a skill, or the '
    "arguments of a tool."
)


def render_search(
    ranking: Ranking, items: Mapping[str, Item], *, names_only: bool = False, cached: bool = False
) -> str:
    note = " (cached)" if cached else ""
    count = f"{ranking.matched} of {ranking.indexed} matched{note}"
    if not ranking.hits:
        lines = [*_servers(items), *_instead(ranking, items, names_only)]
        return "\n".join([f"{count}: nothing fits.", *lines])
    if names_only:
        return f"{count}: {', '.join(hit.key for hit in ranking.hits)}\nUse capability_load."
    shown = f"; the best {len(ranking.hits)}" if ranking.matched > len(ranking.hits) else ""
    lines = [_line(place, hit, items[hit.key]) for place, hit in enumerate(ranking.hits, 1)]
    return "\n".join([f"{count}{shown}:", *lines, _HOW_TO_LOAD])


def _line(place: int, hit: Hit, item: Item) -> str:
    warm = ", warm" if hit.warm else ""
    return f"{place}. {item.key} [{item.kind}] {summary(item)} (score {hit.score:.2f}{warm})"


def _servers(items: Mapping[str, Item]) -> list[str]:
    """A model that knows what is there can ask again in a server's own words."""
    servers = Counter(item.server for item in items.values() if item.server)
    largest = sorted(servers, key=lambda server: (-servers[server], server))[:_SERVERS_NAMED]
    names = ", ".join(f"{server} ({servers[server]})" for server in sorted(largest))
    more = f" and {len(servers) - len(largest)} more" if len(servers) > len(largest) else ""
    return [f"Servers, with how many tools each has: {names}{more}."] if servers else []


def _instead(ranking: Ranking, items: Mapping[str, Item], names_only: bool) -> list[str]:
    if not ranking.indexed:
        return ["The catalogue has nothing in this scope."]
    if not ranking.popular:
        return ["Try other words, or go on without a skill."]
    if names_only:
        return [f"Most used: {', '.join(ranking.popular)}"]
    lines = [f"- {key} [{items[key].kind}] {summary(items[key])}" for key in ranking.popular]
    return ["Try other words, or go on without a skill. The most used are:", *lines, _HOW_TO_LOAD]
