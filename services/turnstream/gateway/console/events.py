"""A session as server-sent events."""

import asyncio
import math
import time
from collections.abc import AsyncGenerator, AsyncIterator
from dataclasses import dataclass
from typing import Any

from litestar import Request, get
from litestar.response import Stream

from turnstream.client import Client
from turnstream.contract.codec import encode
from turnstream.contract.console import Update
from turnstream.contract.errors import Unavailable
from turnstream.gateway.guard import TOKEN_EXPIRES

HEARTBEAT_SECONDS = 10
_HEADERS = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}


@dataclass
class Followers:
    """A gateway's open streams. Each takes a connection to Redis."""

    limit: int
    stop: asyncio.Event
    count: int = 0

    async def relay(
        self, updates: AsyncGenerator[Update, None], expires: float
    ) -> AsyncIterator[bytes]:
        """Until the gateway stops or the reader's token expires."""
        self.count += 1
        stopping = asyncio.create_task(self.stop.wait())
        coming = asyncio.ensure_future(anext(updates))
        try:
            yield b"retry: 1000\n\n"
            while not self.stop.is_set() and (left := expires - time.time()) > 0:
                await asyncio.wait(
                    [coming, stopping],
                    timeout=min(left, HEARTBEAT_SECONDS),
                    return_when=asyncio.FIRST_COMPLETED,
                )
                if coming.done():
                    yield _as_event(coming.result())
                    coming = asyncio.ensure_future(anext(updates))
                else:
                    yield b": heartbeat\n\n"
        finally:
            self.count -= 1
            coming.cancel()
            stopping.cancel()


def _as_event(update: Update) -> bytes:
    position = f"id: {update.position}\n" if update.position else ""
    return f"event: {update.kind}\n{position}data: ".encode() + encode(update.data) + b"\n\n"


@get("/v1/sessions/{session_id:str}/events", include_in_schema=False)
async def session_events(
    request: Request[Any, Any, Any],
    client: Client,
    session_id: str,
    after: str | None = None,
    last: int = 100,
) -> Stream:
    # A browser that reconnects repeats the address, so the header is the newer of the two.
    after = request.headers.get("last-event-id") or after or None
    updates = client.follow(session_id, after=after, last=last)
    followers: Followers = request.app.state.followers
    if followers.count >= followers.limit:
        raise Unavailable(
            f"this gateway already serves {followers.limit} live streams; "
            "raise `max_followers`, or run another gateway",
            code="too_many_followers",
        )
    expires = request.scope["state"].get(TOKEN_EXPIRES, math.inf) / 1000
    return Stream(
        followers.relay(updates, expires), media_type="text/event-stream", headers=_HEADERS
    )


ROUTES = [session_events]
