"""The calls that hosts make, through a gateway. `Client` becomes this when given an HTTP URL."""

from collections.abc import Mapping
from inspect import signature
from time import monotonic
from typing import Any, NoReturn, TypeVar
from urllib.parse import quote

from msgspec import Raw, structs

from turnstream.client import Client
from turnstream.client.http import Gateway, check_url
from turnstream.client.intent import check_body
from turnstream.client.loops import per_loop
from turnstream.client.remote_rules import RemoteRules
from turnstream.contract.agents import Acknowledge, FetchListing, FetchPlan, Mounted, Plan
from turnstream.contract.catalog import Push, Routing, SyncReport
from turnstream.contract.codec import encode
from turnstream.contract.emotion import TurnScored, TurnStopped
from turnstream.contract.errors import InvalidInput, TurnstreamError
from turnstream.contract.feedback import FeedbackBody
from turnstream.contract.intent import IntentBody, IntentRouted
from turnstream.contract.limits import check_id
from turnstream.contract.log import Accepted, Event, FeedPage, Order, RecordPage, Request, Status
from turnstream.contract.prompt import PromptBody, PromptResult
from turnstream.contract.ratings import Rate
from turnstream.contract.session import SessionList, SessionView
from turnstream.contract.skills import Listing, Load, LoadResult, Lookup, Search, SearchResult, Use
from turnstream.contract.trouble import Report
from turnstream.log.publish import WAIT_SECONDS, checked, identified, new_id
from turnstream.log.replies import Answer
from turnstream.settings import Settings, load_settings

T = TypeVar("T")

_ROUTES: dict[type[Event], tuple[str, type]] = {
    Search: ("/v1/search", SearchResult),
    Load: ("/v1/load", LoadResult),
    Rate: ("/v1/ratings", Accepted),
    Use: ("/v1/use", Accepted),
    Lookup: ("/v1/lookup", Listing),
    FetchPlan: ("/v1/plan", Plan),
    Acknowledge: ("/v1/plan/acknowledge", Mounted),
}
_PUSH_SECONDS = 120.0
# With no deadline of the caller's, the gateway may be waiting for an LLM.
_INTENT_SECONDS = 10.0


def needs_redis() -> InvalidInput:
    return InvalidInput(
        "this call needs Redis, and this Client has only a gateway's URL; "
        "make it with a Client that has a `redis_url`",
        code="needs_redis",
    )


class GatewayClient(Client):
    def __init__(
        self, redis_url: str | None = None, *, settings: Settings | None = None, **overrides: Any
    ) -> None:
        super().__init__(settings=settings or load_settings(**overrides))
        self._url, self._token = str(redis_url), overrides.get("token") or self.settings.token
        self._rules = RemoteRules()
        check_url(self._url)

    @per_loop
    def log(self) -> NoReturn:
        raise needs_redis()

    @per_loop
    def _gateway(self) -> Gateway:
        return Gateway(self._url, self._token)

    async def _get(self, path: str, shape: type[T], query: Mapping[str, Any] | None = None) -> T:
        return await self._gateway.call(path, shape, query=query, seconds=WAIT_SECONDS)

    async def publish(self, event: Event) -> str:
        event = identified(event)
        if isinstance(event, TurnStopped):
            await self._gateway.call("/v1/turns", Accepted, checked(event), seconds=WAIT_SECONDS)
        else:
            await self.request(event)
        return str(event.event_id)

    async def request(self, event: Event, seconds: float = WAIT_SECONDS) -> Answer:
        # The id is fixed before the first try, so that a retry counts once.
        body, call = checked(identified(event)), self._gateway.call
        if isinstance(event, Request):
            seconds = event.timeout_ms / 1000
        if isinstance(event, TurnStopped):
            record = await call("/v1/turns", _Scored, body, query={"wait": True}, seconds=seconds)
            return Answer("", id=record.id, record=Raw(encode(record)))
        if isinstance(event, FetchListing):
            query = {"agent_id": event.agent_id, "catalog": event.catalog}
            reply: Any = await call("/v1/listing", Listing, query=query, seconds=seconds)
        elif type(event) in _ROUTES:
            reply = await call(*_ROUTES[type(event)], body, seconds=seconds)
        else:
            raise needs_redis()
        return Answer("", reply=Raw(encode(reply)))

    async def classify(self, body: IntentBody) -> IntentRouted:
        if body.event_id is None:
            body = structs.replace(body, event_id=new_id())
        if routed := await self._unless_down("/v1/intent", IntentRouted, body):
            self._rules.saw_version(routed.intents_version)
            return routed
        return await self._intent_alone(body, await self._rules.rulebook())

    async def answer_prompt(self, body: PromptBody) -> PromptResult:
        if body.event_id is None and body.turn is None:
            body = structs.replace(body, event_id=new_id())
        if answered := await self._unless_down("/v1/prompt", PromptResult, body):
            return answered
        return await self._prompt_alone(body, await self._rules.rulebook())

    async def _unless_down(
        self, path: str, shape: type[T], body: IntentBody | PromptBody
    ) -> T | None:
        """A user is waiting, so it is tried again only once, and at once."""
        check_body(body)
        seconds = body.timeout_ms / 1000 if body.timeout_ms else _INTENT_SECONDS
        deadline = monotonic() + seconds
        try:
            reply = await self._gateway.call(path, shape, encode(body), seconds=seconds, pauses=[0])
        except TurnstreamError as error:
            if error.status < 500:
                raise
            return None
        await self._rules.refresh(self._gateway, deadline - monotonic())
        return reply

    async def send_feedback(self, body: FeedbackBody) -> Accepted:
        if body.event_id is None:
            body = structs.replace(body, event_id=new_id())
        check_body(body)
        return await self._gateway.call(
            "/v1/feedback", Accepted, encode(body), seconds=WAIT_SECONDS
        )

    async def session(self, session_id: str) -> SessionView:
        return await self._get(_path_of(session_id), SessionView)

    async def records(
        self,
        session_id: str,
        *,
        after: str | None = None,
        limit: int = 100,
        before: str | None = None,
        order: Order = "asc",
    ) -> RecordPage:
        query = {"after": after, "limit": limit, "before": before, "order": order}
        return await self._get(f"{_path_of(session_id)}/records", RecordPage, query)

    async def find_sessions(self, **filters: Any) -> SessionList:
        # The route would ignore a misspelt filter.
        signature(super().find_sessions).bind(**filters)
        return await self._get("/v1/sessions", SessionList, filters)

    async def report(self, days: int = 7, *, agent_id: str | None = None) -> Report:
        return await self._get("/v1/report", Report, {"days": days, "agent_id": agent_id})

    async def feed(
        self, after: str | None = None, *, limit: int = 100, wait: float = 0
    ) -> FeedPage:
        query = {"after": after, "limit": limit, "wait": wait}
        seconds = WAIT_SECONDS + max(0, wait)
        return await self._gateway.call("/v1/feed", FeedPage, query=query, seconds=seconds)

    async def push_catalog(self, push: Push) -> SyncReport:
        body = encode(push)
        return await self._gateway.call("/v1/catalog", SyncReport, body, seconds=_PUSH_SECONDS)

    async def routing(self) -> Routing:
        return await self._get("/v1/routing", Routing)

    async def status(self) -> Status:
        return await self._get("/v1/status", Status)


def _path_of(session_id: str) -> str:
    check_id("session_id", session_id)
    # An id of dots alone would otherwise be read as a step in the path.
    return "/v1/sessions/" + quote(session_id, safe="").replace(".", "%2E")


class _Scored(TurnScored, frozen=True, kw_only=True, tag="turn_scored"):
    id: str | None = None
