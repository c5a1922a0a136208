"""The client through a gateway. `Client` becomes this when given an HTTP URL."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable
from functools import wraps
from inspect import signature
from time import monotonic
from typing import Any, NoReturn, TypeVar
from urllib.parse import quote

from msgspec import Raw, structs

from turnstream.client import Client
from turnstream.client.catalog import AnyPath, paths_in
from turnstream.client.http import RETRY_PAUSES, Gateway, check_url
from turnstream.client.loops import per_loop
from turnstream.client.remote_rules import RemoteRules
from turnstream.client.routes import EVENT_ROUTES, Route, routes_of
from turnstream.contract.agents import FetchListing
from turnstream.contract.catalog import DEFAULT_CATALOG, SyncReport
from turnstream.contract.codec import as_received, decode, encode
from turnstream.contract.console import Update, Widget
from turnstream.contract.emotion import TurnStopped
from turnstream.contract.errors import InvalidInput, Problem, TurnstreamError, Unavailable
from turnstream.contract.intent import IntentBody, IntentRouted
from turnstream.contract.limits import check_id
from turnstream.contract.log import Accepted, Event, Request, Stream
from turnstream.contract.prompt import PromptBody, PromptResult
from turnstream.contract.session import SessionView
from turnstream.contract.skills import Listing
from turnstream.log.publish import WAIT_SECONDS, identified, new_id
from turnstream.log.replies import Answer
from turnstream.settings import Settings
from turnstream.skills.catalog.sources import read_path
from turnstream.skills.catalog.sources.pushes import push_of
from turnstream.skills.catalog.sources.reading import OnItem
from turnstream.skills.catalog.sync import distinct_paths, failed_sources

T = TypeVar("T")

# With no deadline of the caller's, the gateway may be waiting for an LLM.
_INTENT_SECONDS = 10.0
_UPDATES: dict[str, Any] = {"session": SessionView | None, "widget": Widget, "outage": Problem}


def needs_redis(what: str = "this call") -> InvalidInput:
    return InvalidInput(
        f"{what} needs Redis, and this Client has only a gateway's URL; "
        "make it with a Client that has a `redis_url`",
        code="needs_redis",
    )


class GatewayClient(Client):
    """Each call with a `route` is sent there. The methods below are those that need more."""

    def __init__(
        self, redis_url: str | None = None, *, settings: Settings | None = None, **overrides: Any
    ) -> None:
        super().__init__(settings=settings, **overrides)
        self._url = str(redis_url)
        self._rules = RemoteRules()
        check_url(self._url)
        if overrides.get("namespace"):
            raise needs_redis("`namespace`")

    @per_loop
    def log(self) -> NoReturn:
        raise needs_redis()

    @per_loop
    def _gateway(self) -> Gateway:
        return Gateway(self._url, self.settings.token, self.settings.home)

    async def _send(self, call: Route, arguments: dict[str, Any]) -> Any:
        """`arguments` are those that the caller gave; the gateway has the same defaults."""
        path = call.path.format_map(
            {name: _step(name, arguments.pop(name)) for name in call.in_path}
        )
        body = None
        if call.body:
            body = _body_of(call, arguments)
            if unsent := [name for name, value in arguments.items() if value is not None]:
                raise needs_redis(f"`{unsent[0]}`")
        return await self._gateway.call(
            call.method,
            path,
            call.reply,
            body,
            query=arguments,
            seconds=call.seconds + max(0, arguments.get("wait", 0)),
            pauses=RETRY_PAUSES if call.repeatable else (),
        )

    async def publish(self, event: Event) -> str:
        event = identified(as_received(event))
        if isinstance(event, TurnStopped):
            await self._gateway.call(
                "POST", "/v1/turns", Accepted, encode(event), seconds=WAIT_SECONDS
            )
        else:
            await self.request(event)
        return str(event.event_id)

    async def request(self, event: Event, seconds: float = WAIT_SECONDS) -> Answer:
        # The id is fixed before the first try, so that a retry counts once.
        event = identified(as_received(event))
        body, call = encode(event), self._gateway.call
        if isinstance(event, Request):
            seconds = event.timeout_ms / 1000
        if isinstance(event, TurnStopped):
            record = await call("POST", "/v1/turns", dict, body, {"wait": True}, seconds=seconds)
            return Answer("", id=record.pop("id", None), record=Raw(encode(record)))
        if isinstance(event, FetchListing):
            query = {"agent_id": event.agent_id, "catalog": event.catalog}
            reply: Any = await call("GET", "/v1/listing", Listing, query=query, seconds=seconds)
        elif found := EVENT_ROUTES.get(type(event)):
            reply = await call("POST", found.path, found.reply, body, seconds=seconds)
        else:
            raise needs_redis()
        return Answer("", reply=Raw(encode(reply)))

    async def classify(self, body: IntentBody) -> IntentRouted:
        body = as_received(body)
        if body.event_id is None:
            body = structs.replace(body, event_id=new_id())
        if routed := await self._unless_down("/v1/intent", IntentRouted, body):
            self._rules.saw_version(routed.intents_version)
            return routed
        return await self._intent_alone(body, await self._rules.rulebook())

    async def answer_prompt(self, body: PromptBody) -> PromptResult:
        body = as_received(body)
        if body.event_id is None and body.turn is None:
            body = structs.replace(body, event_id=new_id())
        if answered := await self._unless_down("/v1/prompt", PromptResult, body):
            return answered
        return await self._prompt_alone(body, await self._rules.rulebook())

    async def _unless_down(
        self, path: str, shape: type[T], body: IntentBody | PromptBody
    ) -> T | None:
        """A user is waiting, so it is tried again only once, and at once."""
        seconds = body.timeout_ms / 1000 if body.timeout_ms else _INTENT_SECONDS
        deadline, call = monotonic() + seconds, self._gateway.call
        try:
            reply = await call("POST", path, shape, encode(body), seconds=seconds, pauses=[0])
        except TurnstreamError as error:
            if error.status < 500:
                raise
            return None
        await self._rules.refresh(self._gateway, deadline - monotonic())
        return reply

    async def sync_catalog(
        self,
        paths: AnyPath | Iterable[AnyPath],
        *,
        catalog: str = DEFAULT_CATALOG,
        on_item: OnItem | None = None,
    ) -> SyncReport:
        """The paths are read here, and what they hold is pushed."""
        readings = [
            await read_path(path, on_item=on_item, server_timeout=self.settings.mcp_server_timeout)
            for path in distinct_paths(paths_in(paths)).values()
        ]
        pushes = [await asyncio.to_thread(push_of, reading, catalog) for reading in readings]
        reports = [await self.push_catalog(push) for push in pushes]
        return structs.replace(
            reports[-1],
            added=sum(report.added for report in reports),
            changed=sum(report.changed for report in reports),
            removed=sum(report.removed for report in reports),
            failed_sources=failed_sources(readings),
        )

    async def _follow(
        self, stream: Stream, position: str | None, last: int
    ) -> AsyncIterator[Update]:
        path = f"/v1/sessions/{_step('session_id', stream.id)}/events"
        async for event in self._gateway.events(path, {"after": position, "last": last}):
            if event.data:
                kind: Any = event.event
                yield Update(kind, decode(event.data, _UPDATES.get(kind, Any)), event.id or None)
        raise Unavailable("the gateway ended the stream")


def _through_gateway(call: Route) -> Callable[..., Any]:
    bind = signature(call.call).bind

    @wraps(call.call)
    async def send(client: GatewayClient, /, *args: Any, **kwargs: Any) -> Any:
        _, *given = bind(client, *args, **kwargs).arguments.items()
        return await client._send(call, dict(given))

    return send


for _name, _call in routes_of(Client).items():
    if _name not in vars(GatewayClient):
        setattr(GatewayClient, _name, _through_gateway(_call))


def _step(name: str, value: str) -> str:
    if name.endswith("_id"):
        check_id(name, value)
    # An id of dots alone would otherwise be read as a step in the path.
    return quote(value, safe="").replace(".", "%2E")


def _body_of(call: Route, arguments: dict[str, Any]) -> bytes:
    """Takes what it uses out of `arguments`."""
    assert call.body
    if call.whole_body:
        body = arguments.pop(call.whole_body)
    else:
        given = arguments.keys() & call.body.__struct_fields__
        body = call.body(**{name: arguments.pop(name) for name in given})
    if getattr(body, "event_id", "") is None:  # So that a retry counts once.
        body = structs.replace(body, event_id=new_id())
    return encode(as_received(body))
