"""Commands on sessions."""

from collections.abc import Sequence
from typing import Annotated, Any

from cyclopts import App, Parameter

from turnstream.cli.common import Json, console, counted, plain, print_json, print_table, when
from turnstream.cli.reading.mood import print_mood
from turnstream.client import Client
from turnstream.contract.admin import ErasedUser
from turnstream.contract.codec import encode
from turnstream.contract.console import DAY_SECONDS
from turnstream.contract.errors import InvalidInput
from turnstream.contract.limits import MAX_PAGE
from turnstream.contract.log import RecordPage
from turnstream.contract.session import SessionList, SessionSummary
from turnstream.contract.trouble import TROUBLED
from turnstream.inputs.times import parse_time

app = App(name="session", help="List, show, fork and erase sessions.")


@app.command(name="list")
async def list_(
    *,
    troubled: Annotated[bool, Parameter(negative=())] = False,
    user_id: Annotated[str | None, Parameter(alias="--user")] = None,
    agent_id: Annotated[str | None, Parameter(alias="--agent")] = None,
    tag: str | None = None,
    intent: str | None = None,
    skill: str | None = None,
    containing: str | None = None,
    since: str | None = None,
    until: str | None = None,
    after: str | None = None,
    limit: int = 50,
    json: Json = False,
) -> None:
    """The sessions that pass every filter, the most recently active first.

    Parameters
    ----------
    troubled
        Only those that went badly.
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
        headers = ("session", "trouble", "user", "assistant", "records", "last active")
        print_table(headers, map(_row, sessions))
        if after:
            console.print(f"there are more: add --after {after}", soft_wrap=True)
    elif unused:
        console.print("no sessions yet; connect a host, or try `turnstream publish`")
    else:
        console.print("no session passes these filters")


def _row(session: SessionSummary) -> tuple[object, ...]:
    trouble = _trouble(session.trouble, session.reasons, session.resolved)
    moods = (session.user_emotion, session.emotion)
    shown = trouble if session.trouble >= TROUBLED else ""
    return (session.session_id, shown, *moods, session.records, when(session.last_time))


def _trouble(score: float, reasons: Sequence[str], resolved: bool) -> str:
    words = ", ".join(reason.replace("_", " ") for reason in reasons)
    return f"{score:.2f} {words}{' (resolved)' if resolved else ''}"


@app.command
async def show(session_id: str, /, *, json: Json = False) -> None:
    """A session's moods with their trends, its skills and its intents."""
    async with Client() as client:
        view = await client.session(session_id)
    if json:
        print_json(view)
        return
    if (trouble := view.trouble).score:
        verdict = "troubled" if trouble.score >= TROUBLED else "not troubled"
        worst = "" if trouble.turn is None else f"; the worst turn is {trouble.turn}"
        how = _trouble(trouble.score, trouble.reasons, trouble.resolved)
        console.print(plain(f"{verdict}: {how}{worst}"))
    print_mood("assistant", view.emotion)
    if view.user_emotion.turns:
        print_mood("user", view.user_emotion)
    totals = view.skills.totals
    if totals.searches or totals.loads or totals.uses or totals.failures:
        funnel = f"{totals.searches} searched, {totals.loads} loaded, {totals.uses} used"
        loaded = ", ".join(name for name, item in view.skills.items.items() if item.loads)
        console.print(plain(f"skills: {funnel}" + (f" ({loaded})" if loaded else "")))
    if view.intent.requests:
        recent = ", ".join(each.intent or "none" for each in view.intent.recent)
        console.print(plain(f"intents, latest last: {recent}"))
    for name, state in view.services.items():
        console.print(plain(f"{name}: {encode(state).decode()}"))


@app.command
async def log(
    session_id: str, /, *, after: str | None = None, limit: int | None = None, json: Json = False
) -> None:
    """A session's records, oldest first: all of them, or --limit of those --after an id."""
    records: list[dict[str, Any]] = []
    async with Client() as client:
        while True:
            size = MAX_PAGE if limit is None else min(limit - len(records), MAX_PAGE)
            page = await client.records(session_id, after=after, limit=size)
            records += page.records
            if not (after := page.next) or len(records) == limit:
                break
    if json:
        print_json(RecordPage(records, after))
    else:
        rows = ((r["id"], when(r["time"]), r.get("turn"), r["type"], _gist(r)) for r in records)
        print_table(("id", "time", "turn", "type", "what"), rows)


def _gist(record: dict[str, Any]) -> str:
    if "scores" in record:
        dominant = record["dominant"]
        signal = f", {record['signal']}" if record.get("signal") else ""
        return f"{record['role']}: {dominant} {record['scores'][dominant]:.2f}{signal}"
    if "matches" in record:
        return ", ".join(match["key"] for match in record["matches"]) or "no match"
    if "engine" in record:
        return f"{record['intent'] or 'no intent'}, by {record['engine']}"
    return str(record.get("key", ""))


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
        forked = await client.fork(session_id, child_id, at=at)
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
    user
        The `user_id` that the host sent with its events.
    """
    if (session_id is None) == (user is None):
        raise InvalidInput("name one session, or else pass --user")
    async with Client() as client:
        erased = await (client.erase(str(session_id)) if user is None else client.erase_user(user))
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
