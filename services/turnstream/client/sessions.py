"""Reading, forking and erasing sessions."""

import asyncio

from turnstream.client.base import BaseClient
from turnstream.contract.limits import check_id
from turnstream.contract.log import RecordPage, SessionSummary, Stream
from turnstream.contract.session import Erased, Forked, SessionView
from turnstream.intent import fold as intent
from turnstream.log.admin.erase import erase
from turnstream.log.admin.fork import fork
from turnstream.log.publish import new_id
from turnstream.log.streams import no_such_session
from turnstream.skills import fold as skills


class SessionsClient(BaseClient):
    async def _existing(self, session_id: str) -> Stream:
        check_id("session_id", session_id)
        stream = Stream("session", session_id)
        if not await self.log.streams.length(stream):
            raise no_such_session()
        return stream

    async def session(self, session_id: str) -> SessionView:
        """Every projection of a session. Raises `NotFound` until it has a record."""
        stream = await self._existing(session_id)
        moods, used, intents = await asyncio.gather(
            *(self.log.projections.state(spec, stream) for spec in self.specs)
        )
        return SessionView(
            session_id, moods.assistant, moods.user, skills.view(used), intent.view(intents)
        )

    async def records(
        self, session_id: str, *, after: str | None = None, limit: int = 100
    ) -> RecordPage:
        return await self.log.streams.page(await self._existing(session_id), after, limit)

    async def sessions(self, limit: int = 50) -> list[SessionSummary]:
        """The most recently active first."""
        return await self.log.streams.sessions(limit)

    async def fork(
        self, session_id: str, child_id: str | None = None, *, at: str | None = None
    ) -> Forked:
        """Start a session with a copy of this one's records, up to and including `at`."""
        child_id = new_id() if child_id is None else child_id
        check_id("session_id", session_id)
        check_id("child_id", child_id)
        return await fork(self.log, session_id, child_id, at)

    async def erase(self, session_id: str) -> Erased:
        """Remove all that is kept of a session. Erasing one that does not exist is no error."""
        check_id("session_id", session_id)
        return await erase(self.log, self.specs, session_id)
