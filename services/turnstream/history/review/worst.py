"""The conversations that went worst, each cut down to its bad turns."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from turnstream.client import Client
from turnstream.contract.session import SessionSummary
from turnstream.contract.trouble import Report
from turnstream.history.review.transcript import Exchange, Texts, read_exchanges

_CONVERSATIONS, _BAD_TURNS = 10, 12


class Worst(NamedTuple):
    session: SessionSummary
    opening: str
    shown: list[tuple[int, Exchange]]
    """Each with its number in the conversation."""
    left_out: int


async def worst_conversations(
    client: Client, report: Report, texts: Mapping[str, Texts], agent_id: str | None
) -> list[Worst]:
    listed = await client.find_sessions(
        order="trouble", period=report.period, agent_id=agent_id, limit=_CONVERSATIONS
    )
    found = []
    for session in filter(lambda row: row.trouble, listed.sessions):
        name = session.session_id
        exchanges = await read_exchanges(client, name, texts.get(name, {}))
        bad = _bad_places(exchanges, (await client.session(name)).trouble.turn)
        # A complaint is shown after the request that it is about.
        asked = [place - 1 for place in bad[:_BAD_TURNS] if place and exchanges[place].pushes_back]
        shown = [(place + 1, exchanges[place]) for place in sorted({*asked, *bad[:_BAD_TURNS]})]
        opening = next((each.said.request for each in exchanges if each.said.request), "")
        found.append(Worst(session, opening, shown, len(bad[_BAD_TURNS:])))
    return found


def _bad_places(exchanges: Sequence[Exchange], worst_turn: int | str | None) -> list[int]:
    places = [
        place
        for place, each in enumerate(exchanges)
        if each.pushes_back or each.rated_bad or (each.turn == worst_turn is not None)
    ]
    if places:
        return places
    # Only its rating was bad: what failed, and how it ended, are all that there is to show.
    last = len(exchanges) - 1
    return [place for place, each in enumerate(exchanges) if each.failures or place == last]
