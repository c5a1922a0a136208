"""`session list`."""

from typing import Annotated

from cyclopts import Parameter

from turnstream.cli.common import Json, console, print_json, print_table, when
from turnstream.cli.reading import session_view
from turnstream.client import Client
from turnstream.contract.limits import MAX_PAGE
from turnstream.contract.session import SessionList, SessionOrder, SessionSummary
from turnstream.contract.trouble import TROUBLED
from turnstream.inputs.times import parse_time

Switch = Annotated[bool, Parameter(negative=())]


async def list_sessions(
    *,
    troubled: Switch = False,
    pushback: Switch = False,
    reason: str | None = None,
    tool: str | None = None,
    user_id: Annotated[str | None, Parameter(alias="--user")] = None,
    agent_id: Annotated[str | None, Parameter(alias="--agent")] = None,
    tag: str | None = None,
    intent: str | None = None,
    no_intent: Switch = False,
    skill: str | None = None,
    containing: str | None = None,
    since: str | None = None,
    until: str | None = None,
    order: Annotated[SessionOrder, Parameter(alias="--sort")] = "recent",
    after: str | None = None,
    limit: int = 50,
    json: Json = False,
) -> None:
    """The sessions that pass every filter, the most recently active or the most troubled first.

    Parameters
    ----------
    troubled
        Only those that went badly.
    pushback
        Only those in which a request drew a bad signal or a bad rating.
    reason
        A sign of trouble, such as complaint or bad_rating.
    tool
        A tool that was called.
    no_intent
        Only those with a request that no intent fits.
    containing
        A part of the session's id.
    since
        Last active from then: a time ago such as 7d, or a date.
    until
        Last active before then.
    after
        Go on from where an earlier list ended.
    """
    sessions: list[SessionSummary] = []
    async with Client() as client:
        start = end = None
        if since or until:
            zone = (await client.report(1)).timezone
            start = parse_time("--since", since, zone) if since else None
            end = parse_time("--until", until, zone) if until else None
        while True:
            page = await client.find_sessions(
                troubled=troubled,
                pushback=pushback,
                reason=reason and reason.strip().replace(" ", "_"),
                tool=tool,
                no_intent=no_intent,
                order=order,
                user_id=user_id,
                agent_id=agent_id,
                tag=tag,
                intent=intent,
                skill=skill,
                containing=containing,
                since=start,
                until=end,
                after=after,
                limit=min(limit - len(sessions), MAX_PAGE),
            )
            sessions += page.sessions
            if not (after := page.next) or len(sessions) == limit:
                break
        unused = not sessions and not await client.sessions(1)
    if json:
        print_json(SessionList(sessions, after))
    elif sessions:
        rows = list(map(_row, sessions))
        headers = [name for name in rows[0] if name == "trouble" or any(row[name] for row in rows)]
        print_table(headers, ([row[name] for name in headers] for row in rows))
        if after:
            console.print(f"there are more: add --after {after}", soft_wrap=True)
    elif unused:
        console.print("no sessions yet; connect a host, or try `turnstream publish`")
    else:
        console.print("no session passes these filters")


def _row(session: SessionSummary) -> dict[str, object]:
    trouble = session_view.trouble_in_words(session.trouble, session.reasons, session.resolved)
    return {
        "session": session.session_id,
        "project": session.project,
        "trouble": trouble if session.trouble >= TROUBLED else "",
        "pushback": f"{session.pushback} of {session.requests}" if session.pushback else "",
        "user": session.user_emotion,
        "assistant": session.emotion,
        "last active": when(session.last_time),
        "link": session.url,
    }
