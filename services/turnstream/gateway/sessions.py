"""Routes of turns and sessions."""

from typing import Annotated

from litestar import Response, delete, get, post
from litestar.openapi.datastructures import ResponseSpec
from litestar.params import Parameter

from turnstream.client import Client
from turnstream.contract.emotion import TurnScored, TurnStopped
from turnstream.contract.log import Accepted, RecordPage
from turnstream.contract.session import Erased, Fork, Forked, SessionList, SessionView
from turnstream.log.streams import MAX_PAGE

Limit = Annotated[int, Parameter(ge=1, le=MAX_PAGE)]

_SESSION = "/v1/sessions/{session_id:str}"


@post(
    "/v1/turns",
    status_code=202,
    responses={200: ResponseSpec(TurnScored, generate_examples=False, description="With `wait`")},
)
async def publish_turn(client: Client, data: TurnStopped, wait: bool = False) -> Response[Accepted]:
    """Store a finished turn to be scored. With `wait`, answer with its record."""
    if not wait:
        return Response(Accepted(await client.log.publisher.publish("turns", data)))
    answer = await client.log.publisher.request("turns", data)
    return Response({"id": answer.id, **answer.record_as(dict)}, status_code=200)  # type: ignore[arg-type]


@get("/v1/sessions")
async def list_sessions(client: Client, limit: Limit = 50) -> SessionList:
    """The most recently active sessions."""
    return SessionList(await client.sessions(limit))


@get(_SESSION)
async def show_session(client: Client, session_id: str) -> SessionView:
    """A session's moods, skill use and intents."""
    return await client.session(session_id)


@get(f"{_SESSION}/records")
async def session_records(
    client: Client, session_id: str, after: str | None = None, limit: Limit = 100
) -> RecordPage:
    """A page of a session's records, oldest first."""
    return await client.records(session_id, after=after, limit=limit)


@post(f"{_SESSION}/fork", status_code=200)
async def fork_session(client: Client, session_id: str, data: Fork) -> Forked:
    """Start a new session with a copy of this one's records."""
    return await client.fork(session_id, data.session_id, at=data.at)


@delete(_SESSION, status_code=200)
async def erase_session(client: Client, session_id: str) -> Erased:
    """Remove all that is kept of a session."""
    return await client.erase(session_id)


ROUTES = [publish_turn, list_sessions, show_session, session_records, fork_session, erase_session]
