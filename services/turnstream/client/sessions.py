"""Finding, reading and erasing sessions; the report and the feed."""

import asyncio
from typing import get_args

import msgspec

from turnstream.client.base import BaseClient
from turnstream.client.loops import per_loop
from turnstream.client.routes import route
from turnstream.contract.errors import InvalidInput
from turnstream.contract.limits import check_id
from turnstream.contract.log import FeedPage, Order, RecordPage, Stream
from turnstream.contract.session import SessionList, SessionOrder, SessionSummary, SessionView
from turnstream.contract.trouble import Report
from turnstream.insight.days import parse_period
from turnstream.insight.directory import Directory, Filter
from turnstream.insight.index import PUSHBACK, TROUBLED
from turnstream.insight.report import Reports
from turnstream.insight.summary import NO_INTENT
from turnstream.insight.views import whereabouts
from turnstream.intent import fold as intent
from turnstream.log.streams import no_such_session
from turnstream.registry import BUILT_IN
from turnstream.skills import fold as skills


class SessionsClient(BaseClient):
    @per_loop
    def _reports(self) -> Reports:
        return Reports(self.log)

    async def _existing(self, session_id: str) -> Stream:
        check_id("session_id", session_id)
        stream = Stream("session", session_id)
        if not await self.log.streams.length(stream):
            raise no_such_session()
        return stream

    @route("GET /v1/sessions/{session_id}")
    async def session(self, session_id: str) -> SessionView:
        """Every projection of a session. Raises `NotFound` until it has a record."""
        stream = await self._existing(session_id)
        summary, moods, used, intents, *others = await asyncio.gather(
            Directory(self.log.store).summary(session_id),
            *(self.log.projections.state(spec, stream) for spec in self.specs),
        )
        added = [spec.name for spec in self.specs[len(BUILT_IN) :]]
        return SessionView(
            session_id,
            moods.assistant,
            moods.user,
            skills.view(used),
            intent.view(intents),
            summary.trouble.view(),
            dict(zip(added, msgspec.to_builtins(others), strict=True)),
            summary.time,
            **whereabouts(session_id, summary, self.settings),
        )

    async def session_starting(self, start: str) -> str:
        """The whole id of the session that has this id, or of the only one whose id starts so."""
        check_id("session_id", start)
        return await Directory(self.log.store).completed(start)

    @route("GET /v1/sessions/{session_id}/records")
    async def records(
        self,
        session_id: str,
        *,
        after: str | None = None,
        limit: int = 100,
        before: str | None = None,
        order: Order = "asc",
    ) -> RecordPage:
        """Pass `next` as `after`, or as `before` when the order is `desc`."""
        check_id("session_id", session_id)
        page = await self.log.streams.page(
            Stream("session", session_id), after, limit, before=before, newest_first=order == "desc"
        )
        if not page.records:
            await self._existing(session_id)
        return page

    async def sessions(self, limit: int = 50) -> list[SessionSummary]:
        """The most recently active first. `find_sessions` also filters and pages."""
        return (await self.find_sessions(limit=limit)).sessions

    @route("GET /v1/sessions")
    async def find_sessions(
        self,
        *,
        troubled: bool = False,
        user_id: str | None = None,
        agent_id: str | None = None,
        tag: str | None = None,
        intent: str | None = None,
        skill: str | None = None,
        catalog: str | None = None,
        tool: str | None = None,
        reason: str | None = None,
        no_intent: bool = False,
        pushback: bool = False,
        containing: str | None = None,
        since: int | None = None,
        until: int | None = None,
        period: str | None = None,
        order: SessionOrder = "recent",
        after: str | None = None,
        limit: int = 50,
    ) -> SessionList:
        """Those that pass every filter, the most recently active or the most troubled first.

        `containing` is a part of the id. A session was last active from `since` and before
        `until`, both in Unix milliseconds. `period`, such as 2026-12-01/2026-12-08, keeps those
        that the report counts on those days.
        """
        if min(since or 0, until or 0) < 0:
            raise InvalidInput("`since` and `until` are Unix milliseconds, from 0")
        if order not in get_args(SessionOrder):
            raise InvalidInput("`order` must be `recent` or `trouble`")
        # The likeliest to be rare first.
        labels = [
            user_id and f"user:{user_id}",
            reason and f"reason:{reason}",
            troubled and TROUBLED,
            tag and f"tag:{tag}",
            skill and f"skill:{skill}",
            tool and f"tool:{tool}",
            intent and f"intent:{intent}",
            pushback and PUSHBACK,
            no_intent and NO_INTENT,
            agent_id and f"agent:{agent_id}",
            catalog and f"catalog:{catalog}",
        ]
        days = parse_period(period) if period else None
        wanted = Filter([x for x in labels if x], containing or "", since, until, days, order)
        return await Directory(self.log.store).find(wanted, after, limit)

    @route("GET /v1/report")
    async def report(
        self,
        days: int | None = None,
        *,
        since: str | None = None,
        until: str | None = None,
        agent_id: str | None = None,
    ) -> Report:
        """Pushback and trouble by day, intent, skill, tool, tag and agent.

        `since` and `until` are dates in the report's zone, and `until` is not included. By
        default, it covers the last seven days.
        """
        return await self._reports.read(days, since, until, agent_id or None)

    @route("GET /v1/feed")
    async def feed(
        self, after: str | None = None, *, limit: int = 100, wait: float = 0
    ) -> FeedPage:
        """Every session's records, from the oldest kept or from the `next` of an earlier page.

        It waits up to `wait` seconds for one. `Gone` is raised if records after the cursor have
        left the feed.
        """
        return await self.log.feed.read(after, limit, wait)

    async def counters(self, table: str) -> dict[str, int]:
        """A table that a service's `counts` moves, summed over all sessions."""
        counted = await self.log.counters.read(table)
        return {field.decode(errors="backslashreplace"): n for field, n in counted.items()}
