"""A session as server-sent events."""

import asyncio
import math
import time
from collections import Counter
from collections.abc import AsyncGenerator, AsyncIterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from litestar import Request, get
from litestar.response import ServerSentEvent, ServerSentEventMessage
from litestar.types import ASGIApp, Receive, Scope, Send

from turnstream.client import Client
from turnstream.contract.codec import encode
from turnstream.contract.console import Update
from turnstream.contract.errors import Unavailable
from turnstream.gateway.guard import TOKEN_EXPIRES

HEARTBEAT_SECONDS = 5
# Litestar's default is CRLF, which a simple reader that splits on blank lines would miss.
_Message = partial(ServerSentEventMessage, sep="\n")


@dataclass
class Followers:
    """A gateway's open streams. Each takes a connection to Redis."""

    limit: int
    stop: asyncio.Event
    open: Counter[str | None] = field(default_factory=Counter)
    """By the session of their read-only token, or None for those that have none."""

    def admit(self, session_id: str | None, per_session: int) -> None:
        share = min(per_session, max(self.limit // 2, 1))
        if self.open.total() >= self.limit:
            raise Unavailable(
                f"this gateway already serves {self.limit} live streams; "
                "raise `max_followers`, or run another gateway",
                code="too_many_followers",
            )
        if session_id is not None and self.open[session_id] >= share:
            raise Unavailable(
                f"this session's read-only tokens already have {share} live streams; "
                "close one, or raise `max_followers_per_session` and `max_followers`",
                code="too_many_followers",
            )
        self.open[session_id] += 1

    async def relay(
        self, updates: AsyncGenerator[Update, None], expires: float
    ) -> AsyncIterator[ServerSentEventMessage]:
        """Until the gateway stops or the reader's token expires."""
        stopping = asyncio.create_task(self.stop.wait())
        coming = asyncio.ensure_future(anext(updates))
        try:
            yield _Message(None, retry=1000)
            while not self.stop.is_set() and (left := expires - time.time()) > 0:
                await asyncio.wait(
                    [coming, stopping],
                    timeout=min(left, HEARTBEAT_SECONDS),
                    return_when=asyncio.FIRST_COMPLETED,
                )
                if coming.done():
                    kind, data, position = coming.result()
                    yield _Message(encode(data), event=kind, id=position)
                    coming = asyncio.ensure_future(anext(updates))
                else:
                    yield _Message(None, comment="heartbeat")
            if not self.stop.is_set():
                yield _Message("null", event="expired")
        finally:
            coming.cancel()
            stopping.cancel()


def _within_limits(app: ASGIApp) -> ASGIApp:
    """Around the whole request, so that streams opened at one moment are all counted."""

    async def limited(scope: Scope, receive: Receive, send: Send) -> None:
        state = scope["litestar_app"].state
        read_only = TOKEN_EXPIRES in scope["state"]
        session_id = scope["path_params"]["session_id"] if read_only else None
        state.followers.admit(session_id, state.client.settings.max_followers_per_session)
        try:
            await app(scope, receive, send)
        finally:
            state.followers.open -= Counter([session_id])

    return limited


@get("/v1/sessions/{session_id:str}/events", include_in_schema=False, middleware=[_within_limits])
async def session_events(
    request: Request[Any, Any, Any],
    client: Client,
    session_id: str,
    after: str | None = None,
    last: int = 100,
) -> ServerSentEvent:
    # A browser that reconnects repeats the address, so the header is the newer of the two.
    after = request.headers.get("last-event-id") or after or None
    updates = client.follow(session_id, after=after, last=last)
    followers: Followers = request.app.state.followers
    expires = request.scope["state"].get(TOKEN_EXPIRES, math.inf) / 1000
    return ServerSentEvent(followers.relay(updates, expires), headers={"Cache-Control": "no-store"})
