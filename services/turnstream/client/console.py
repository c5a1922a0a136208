"""Following a session live, letting a page do so, and showing or hiding the widget."""

import asyncio
import time
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import suppress

from turnstream.client.routes import route
from turnstream.client.sessions import SessionsClient
from turnstream.contract.codec import decode, encode
from turnstream.contract.console import DAY_SECONDS, SessionToken, TokenRequest, Update, Widget
from turnstream.contract.errors import InvalidInput, NotFound, Unavailable
from turnstream.contract.limits import MAX_PAGE, check_id
from turnstream.contract.log import Stream
from turnstream.log.shared import Document
from turnstream.log.streams import START, check_record_id
from turnstream.log.tokens import SessionTokens

_WIDGET_DOCUMENT = "widget"
_RETRY_SECONDS = 0.5


def _widget_in(document: Document | None) -> Widget:
    return decode(document.data, Widget) if document else Widget(visible=True)


class ConsoleClient(SessionsClient):
    @route("POST /v1/sessions/{session_id}/token", body=TokenRequest)
    async def session_token(self, session_id: str, *, seconds: int = DAY_SECONDS) -> SessionToken:
        """A token that reads this one session, which need not exist yet."""
        check_id("session_id", session_id)
        request = decode(encode({"seconds": seconds}), TokenRequest)
        expires = int((time.time() + request.seconds) * 1000)
        token = await SessionTokens(self.log.store).mint(session_id, expires)
        return SessionToken(token, session_id, expires)

    async def check_session_token(self, session_id: str, token: str) -> int:
        """When the token expires, in Unix milliseconds. Raises `Unauthorized` for a bad one."""
        return await SessionTokens(self.log.store).check(token, session_id)

    @route("GET /v1/widget")
    async def widget(self) -> Widget:
        """Whether the widget shows itself."""
        return _widget_in(await self.log.shared.get(_WIDGET_DOCUMENT))

    @route("PUT /v1/widget", body=Widget)
    async def set_widget(self, *, visible: bool) -> Widget:
        """Show or hide the widget, on every page that embeds it."""
        data = encode({"v": 1, "visible": visible})
        widget = decode(data, Widget)
        await self.log.shared.put(_WIDGET_DOCUMENT, data)
        return widget

    def follow(
        self, session_id: str, *, after: str | None = None, last: int = 100
    ) -> AsyncGenerator[Update, None]:
        """The records `after` a position, or else the `last` few, then each new one, for ever.

        The session need not exist yet, and outages are waited out.
        """
        check_id("session_id", session_id)
        if after is not None:
            check_record_id("after", after)
        if not 0 <= last < MAX_PAGE:
            raise InvalidInput(f"`last` must be from 0 to {MAX_PAGE - 1}")
        return self._follow_through_outages(Stream("session", session_id), after, last)

    async def _follow_through_outages(
        self, stream: Stream, position: str | None, last: int
    ) -> AsyncGenerator[Update, None]:
        told = False
        while True:
            try:
                async for update in self._follow(stream, position, last):
                    told = False
                    position = None if update.kind == "reset" else update.position or position
                    yield update
            except Unavailable as outage:
                if not told:
                    told = True
                    yield Update("outage", outage.problem)
                await asyncio.sleep(_RETRY_SECONDS)

    async def _follow(
        self, stream: Stream, position: str | None, last: int
    ) -> AsyncIterator[Update]:
        """Ends with a `reset`, once the stream no longer goes on from the position."""
        streams, setting = self.log.streams, self.log.shared.follow(_WIDGET_DOCUMENT)
        for document in (await setting.changes()).values():
            yield Update("widget", _widget_in(document))
        if position is None:
            latest = await streams.latest(stream, last + 1)
            position = latest[0]["id"] if len(latest) > last else START
        if await self.log.streams.can_resume(stream, position):
            yield await self._overview(stream, position)
            async for records in streams.follow(stream, position):
                if not await self.log.streams.can_resume(stream, position):
                    break
                for record in records:
                    position = record["id"]
                    yield Update("record", record, position)
                if records:
                    yield await self._overview(stream, position)
                for document in (await setting.changes()).values():
                    yield Update("widget", _widget_in(document))
        yield Update("reset", position=START)

    async def _overview(self, stream: Stream, position: str) -> Update:
        with suppress(NotFound):
            return Update("session", await self.session(stream.id), position)
        return Update("session", None, position)
