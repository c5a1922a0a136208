"""Commands on sessions."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from cyclopts import App, Parameter
from msgspec import structs

from turnstream.cli.administering.forget import print_erased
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
from turnstream.cli.reading.session_list import Switch, list_sessions
from turnstream.cli.reading.session_text import print_bad_turns, read_bad_turns
from turnstream.client import Client
from turnstream.client.records import time_of
from turnstream.contract.console import DAY_SECONDS
from turnstream.contract.errors import InvalidInput, NotFound
from turnstream.contract.limits import MAX_PAGE
from turnstream.contract.log import RecordPage
from turnstream.contract.ratings import Rate, Rated, Rater, Rating

app = App(
    name="session",
    help="List, show, rate, fork and erase sessions. But for erase and token, the start of an id "
    "will do.",
)
app.command(list_sessions, name="list")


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
    print_erased(erased, json)
