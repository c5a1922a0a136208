"""Commands on sessions."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from cyclopts import App, Parameter
from msgspec import structs

from turnstream.cli.common import (
    Json,
    console,
    counted,
    errors,
    plain,
    print_json,
    print_table,
    when,
)
from turnstream.cli.reading import session_view
from turnstream.cli.reading.gist import gist
from turnstream.cli.reading.session_text import print_bad_turns, read_bad_turns
from turnstream.client import Client
from turnstream.client.records import time_of
from turnstream.contract.admin import ErasedUser
from turnstream.contract.console import DAY_SECONDS
from turnstream.contract.errors import InvalidInput, NotFound
from turnstream.contract.limits import MAX_PAGE
from turnstream.contract.log import RecordPage
from turnstream.contract.ratings import Rate, Rated, Rater, Rating
from turnstream.contract.session import SessionList, SessionOrder, SessionSummary
from turnstream.contract.trouble import TROUBLED
from turnstream.inputs.times import parse_time

Switch = Annotated[bool, Parameter(negative=())]

app = App(
    name="session",
    help="List, show, rate, fork and erase sessions. But for erase, the start of an id will do.",
)


@app.command(name="list")
async def list_(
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
                since=parse_time("--since", since) if since else None,
                until=parse_time("--until", until) if until else None,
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


@app.command
async def show(
    session_id: str, /, *, text: Switch = False, path: Path | None = None, json: Json = False
) -> None:
    """A session's trouble, ratings and calls; then its moods, skills and intents.

    Parameters
    ----------
    text
        Quote its bad turns instead of the moods, from the host's transcript on this machine.
    path
        With --text: the transcript, a folder of them, or a file of messages.
    """
    if path and not text:
        raise InvalidInput("--path goes with --text")
    async with Client() as client:
        view = await client.session(await client.session_starting(session_id))
        records = [] if json and not text else (await _records(client, view.session_id)).records
        bad_turns = await read_bad_turns(client, view, records, path) if text else []
    if json:
        print_json({**structs.asdict(view), "bad_turns": bad_turns} if text else view)
        return
    session_view.print_verdict(view)
    session_view.print_calls(records)
    if text:
        print_bad_turns(bad_turns)
    else:
        session_view.print_projections(view)


@app.command
async def log(
    session_id: str, /, *, after: str | None = None, limit: int | None = None, json: Json = False
) -> None:
    """A session's records, oldest first: all of them, or --limit of those --after an id."""
    async with Client() as client:
        page = await _records(client, await client.session_starting(session_id), after, limit)
    if json:
        print_json(page)
    else:
        rows = (
            (r["id"], when(time_of(r)), r.get("turn"), r["type"], gist(r)) for r in page.records
        )
        print_table(("id", "time", "turn", "type", "what"), rows)


async def _records(
    client: Client, session_id: str, after: str | None = None, limit: int | None = None
) -> RecordPage:
    records: list[dict[str, Any]] = []
    while True:
        size = MAX_PAGE if limit is None else min(limit - len(records), MAX_PAGE)
        page = await client.records(session_id, after=after, limit=size)
        records += page.records
        if not (after := page.next) or len(records) == limit:
            return RecordPage(records, after)


@app.command
async def rate(
    session_id: str,
    rating: Rating,
    /,
    *,
    turn: str | None = None,
    by: Rater = "reviewer",
    json: Json = False,
) -> None:
    """Say what you think of a session: `bad` makes it troubled, and `good` dismisses a false alarm.

    Parameters
    ----------
    turn
        Only this turn, by its id in `session log`.
    by
        Whose opinion it is.
    """
    async with Client() as client:
        session_id, turn_id = await client.session_starting(session_id), None
        if turn is not None:
            turns = (record.get("turn") for record in (await _records(client, session_id)).records)
            if (turn_id := next((each for each in turns if str(each) == turn), None)) is None:
                raise NotFound("the session has no such turn; `turnstream session log` shows them")
        event = Rate(session_id=session_id, rating=rating, turn=turn_id, by=by)
        rated = (await client.request(event)).record_as(Rated)
        view = await client.session(session_id)
    if json:
        print_json(rated)
    else:
        session_view.print_verdict(view)


@app.command
async def fork(
    session_id: str, child_id: str | None = None, /, *, at: str | None = None, json: Json = False
) -> None:
    """Start a new session with a copy of another's records.

    Parameters
    ----------
    child_id
        The new session's id; one is made up if it is left out.
    at
        The last record to copy, by its id in `session log`. By default, all are copied.
    """
    async with Client() as client:
        forked = await client.fork(await client.session_starting(session_id), child_id, at=at)
    if json:
        print_json(forked)
    else:
        console.print(plain(f"{forked.session_id} starts with {counted(forked.records, 'record')}"))


@app.command
async def token(session_id: str, /, *, seconds: int = DAY_SECONDS, json: Json = False) -> None:
    """Mint a token that reads this one session, for a page that embeds the widget.

    Parameters
    ----------
    seconds
        How long it lasts; 30 days at most.
    """
    async with Client() as client:
        minted = await client.session_token(session_id, seconds=seconds)
    if json:
        print_json(minted)
    else:
        print(minted.token)


@app.command
async def erase(
    session_id: str | None = None,
    /,
    *,
    user: Annotated[str | None, Parameter(alias="--user-id")] = None,
    json: Json = False,
) -> None:
    """Remove all that is kept of a session, or of all of one user's sessions, for good.

    Parameters
    ----------
    session_id
        The whole id, since an erasure cannot be undone.
    user
        The `user_id` that the host sent with its events.
    """
    if (session_id is None) == (user is None):
        raise InvalidInput("name one session, or else pass --user")
    async with Client() as client:
        erased = await (client.erase(str(session_id)) if user is None else client.erase_user(user))
        if session_id and not erased.records:
            with suppress(NotFound, InvalidInput):
                whole = await client.session_starting(session_id)
                errors.print(plain(f"no session has that id; to erase {whole}, give its whole id"))
    if json:
        print_json(erased)
    else:
        sessions = (
            f"{counted(erased.sessions, 'session')}: " if isinstance(erased, ErasedUser) else ""
        )
        console.print(
            f"erased {sessions}{counted(erased.records, 'record')}, "
            f"{counted(erased.waiting_events, 'waiting event')} and "
            f"{counted(erased.dead_letters, 'dead letter')}"
        )
