"""Commands on sessions."""

from typing import Any

from cyclopts import App

from turnstream.cli.common import Json, console, counted, plain, print_json, print_table, when
from turnstream.cli.mood import print_mood
from turnstream.client import Client
from turnstream.contract.console import DAY_SECONDS
from turnstream.contract.log import RecordPage
from turnstream.contract.session import SessionList
from turnstream.log.streams import MAX_PAGE

app = App(name="session", help="List, show, fork and erase sessions.")


@app.command(name="list")
async def list_(*, limit: int = 50, json: Json = False) -> None:
    """The most recently active sessions."""
    async with Client() as client:
        sessions = await client.sessions(limit)
    if json:
        print_json(SessionList(sessions))
    elif sessions:
        rows = ((each.session_id, each.records, when(each.last_time)) for each in sessions)
        print_table(("session", "records", "last active"), rows)
    else:
        console.print("no sessions yet; connect a host, or try `turnstream publish`")


@app.command
async def show(session_id: str, /, *, json: Json = False) -> None:
    """A session's moods with their trends, its skills and its intents."""
    async with Client() as client:
        view = await client.session(session_id)
    if json:
        print_json(view)
        return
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
        rows = ((r["id"], when(r["time"]), r["type"], _gist(r)) for r in records)
        print_table(("id", "time", "type", "what"), rows)


def _gist(record: dict[str, Any]) -> str:
    if "scores" in record:
        dominant = record["dominant"]
        return f"{record['role']}: {dominant} {record['scores'][dominant]:.2f}"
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
async def erase(session_id: str, /, *, json: Json = False) -> None:
    """Remove all that is kept of a session, for good."""
    async with Client() as client:
        erased = await client.erase(session_id)
    if json:
        print_json(erased)
    else:
        console.print(
            f"erased {counted(erased.records, 'record')}, "
            f"{counted(erased.waiting_events, 'waiting event')} and "
            f"{counted(erased.dead_letters, 'dead letter')}"
        )
