"""Routes of turns, sessions, the report and the feed."""

from typing import Annotated

from litestar import Response, delete, get, post
from litestar.openapi.datastructures import ResponseSpec
from litestar.params import Parameter

from turnstream.client import Client
from turnstream.contract.emotion import TurnScored, TurnStopped
from turnstream.contract.limits import MAX_PAGE, MAX_WAIT_SECONDS
from turnstream.contract.log import Accepted, FeedPage, Order, RecordPage
from turnstream.contract.ratings import Rate
from turnstream.contract.session import Erased, Fork, Forked, SessionList, SessionView
from turnstream.contract.trouble import MAX_REPORT_DAYS, Report

Limit = Annotated[int, Parameter(ge=1, le=MAX_PAGE)]
Time = Annotated[int | None, Parameter(ge=0, le=10**14, description="Unix milliseconds")]

_SESSION = "/v1/sessions/{session_id:str}"


@post(
    "/v1/turns",
    status_code=202,
    responses={200: ResponseSpec(TurnScored, generate_examples=False, description="With `wait`")},
)
async def publish_turn(client: Client, data: TurnStopped, wait: bool = False) -> Response[Accepted]:
    """Store a finished turn to be scored. With `wait`, answer with its record."""
    if not wait:
        return Response(Accepted(await client.publish(data)))
    answer = await client.request(data)
    return Response({"id": answer.id, **answer.record_as(dict)}, status_code=200)  # type: ignore[arg-type]


@post("/v1/ratings", status_code=202)
async def rate(client: Client, data: Rate) -> Accepted:
    """Store what a user or a reviewer thought of a turn or a session."""
    return Accepted(await client.publish(data))


@get("/v1/sessions")
async def list_sessions(
    client: Client,
    troubled: bool = False,
    user_id: str | None = None,
    agent_id: str | None = None,
    tag: str | None = None,
    intent: str | None = None,
    skill: str | None = None,
    containing: str | None = None,
    since: Time = None,
    until: Time = None,
    after: str | None = None,
    limit: Limit = 50,
) -> SessionList:
    """The sessions that pass every filter, the most recently active first."""
    return await client.find_sessions(
        troubled=troubled,
        user_id=user_id,
        agent_id=agent_id,
        tag=tag,
        intent=intent,
        skill=skill,
        containing=containing,
        since=since,
        until=until,
        after=after,
        limit=limit,
    )


@get(_SESSION)
async def show_session(client: Client, session_id: str) -> SessionView:
    """A session's moods, skill use and intents."""
    return await client.session(session_id)


@get(f"{_SESSION}/records")
async def session_records(
    client: Client,
    session_id: str,
    after: str | None = None,
    limit: Limit = 100,
    before: str | None = None,
    order: Order = "asc",
) -> RecordPage:
    """A page of a session's records, oldest first unless `order` is `desc`."""
    return await client.records(session_id, after=after, limit=limit, before=before, order=order)


@post(f"{_SESSION}/fork", status_code=200)
async def fork_session(client: Client, session_id: str, data: Fork) -> Forked:
    """Start a new session with a copy of this one's records."""
    return await client.fork(session_id, data.session_id, at=data.at)


@delete(_SESSION, status_code=200)
async def erase_session(client: Client, session_id: str) -> Erased:
    """Remove all that is kept of a session."""
    return await client.erase(session_id)


@get("/v1/report")
async def report(
    client: Client,
    days: Annotated[int, Parameter(ge=1, le=MAX_REPORT_DAYS)] = 7,
    agent_id: str | None = None,
) -> Report:
    """Each day's volume, and how many sessions were troubled, by intent, skill and agent."""
    return await client.report(days, agent_id=agent_id)


@get("/v1/feed")
async def feed(
    client: Client,
    after: str | None = None,
    limit: Limit = 100,
    wait: Annotated[float, Parameter(ge=0, le=MAX_WAIT_SECONDS)] = 0,
) -> FeedPage:
    """Every session's records, from a cursor. It waits up to `wait` seconds for one."""
    return await client.feed(after, limit=limit, wait=wait)


ROUTES = [
    report,
    feed,
    publish_turn,
    rate,
    list_sessions,
    show_session,
    session_records,
    fork_session,
    erase_session,
]
