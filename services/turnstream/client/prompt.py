"""One call for a user's message: its turn, its intent and its search, at once."""

import asyncio
from collections.abc import Coroutine, Iterable, Sequence
from hashlib import blake2b
from math import ceil
from typing import Any, TypeVar, Unpack

from msgspec import structs

from turnstream.client.intent import IntentClient, milliseconds_of
from turnstream.client.loops import per_loop
from turnstream.client.routes import route
from turnstream.client.skills import SkillsClient
from turnstream.contract.catalog import DEFAULT_CATALOG
from turnstream.contract.codec import as_received, encode
from turnstream.contract.emotion import TurnStopped
from turnstream.contract.errors import (
    InboxFull,
    InvalidInput,
    Overloaded,
    TurnstreamError,
    Unavailable,
)
from turnstream.contract.intent import IntentBody, IntentRouted
from turnstream.contract.limits import check_text
from turnstream.contract.log import EventFields
from turnstream.contract.prompt import Part, PromptBody, PromptIntent, PromptResult
from turnstream.contract.skills import Listing, Match, Search, SearchReply, SearchResult
from turnstream.intent.local import Rulebook
from turnstream.log.publish import new_id
from turnstream.skills.suggestions import MOST_SUGGESTED, render_suggestions

T = TypeVar("T")

_MOST_LOOKED_UP, _LOOKUPS_KEPT = 100, 256
# Kept back from the intent's time, for the rules to answer instead and for its capabilities.
_RESERVED_SHARE, _RESERVED_MS = 0.4, 150
# The share of the time for which the intent waits for the search's encoding.
_SEARCH_SHARE = 0.25
_HEAD_START = 0.03
_SHARED = ("session_id", *EventFields.__annotations__)


class PromptClient(IntentClient, SkillsClient):
    async def prompt(
        self,
        session_id: str,
        text: str,
        *,
        catalog: str = DEFAULT_CATALOG,
        path: str = "stream",
        timeout: float | None = None,
        score: bool = True,
        exclude: Iterable[str] = (),
        **fields: Unpack[EventFields],
    ) -> PromptResult:
        """Publish the user's turn, classify it and search for it, with the session's context.

        It answers within `timeout` seconds with whatever is ready; the default is that of
        `intent`. Sent again with the same `event_id`, or else the same `turn` and text, it counts
        once. With `score=False` the turn is not published.
        """
        body = PromptBody(
            session_id=session_id,
            text=text,
            catalog=catalog,
            path=path,
            timeout_ms=milliseconds_of(timeout),
            score=score,
            exclude=tuple(exclude),
            **fields,
        )
        return await self.answer_prompt(body)

    @route("POST /v1/prompt")
    async def answer_prompt(self, body: PromptBody) -> PromptResult:
        """Publish a user's turn, classify it and search for it, at once and in its context."""
        body, clock = _checked(body), asyncio.get_running_loop().time
        milliseconds = body.timeout_ms or ceil(self.settings.intent_timeout * 1000)
        seconds = milliseconds / 1000
        deadline = clock() + seconds
        try:
            async with asyncio.timeout(seconds * (1 - _RESERVED_SHARE)):
                body = await self._identified(body)
        except (TimeoutError, Unavailable):
            return await self._prompt_alone(body, await self._fallback.rulebook())
        shared = {name: getattr(body, name) for name in _SHARED}
        spoken = TurnStopped(text=body.text, role="user", hash_text=False, in_order=True, **shared)
        search = Search(
            query=body.text,
            catalog=body.catalog,
            context=True,
            exclude=body.exclude,
            timeout_ms=milliseconds,
            **shared,
        )
        crowded = not self.log.publisher.admission.has_time(seconds)
        # Encoding the message is most of either part. Beside other prompts, the intent saves CPU by
        # waiting for the search's encoding. Alone, it saves time by making its own.
        patience = seconds * _SEARCH_SHARE
        shares, head_start = (patience, 0.0) if self._parts else (0.0, min(patience, _HEAD_START))
        searching = self._start(self._search(search))
        publishing = (
            self._start(self._publish_after(searching, head_start, spoken)) if body.score else None
        )
        if crowded:  # Its search will be refused, and its intent would only slow those let in.
            routed = await self._intent_alone(_intent_body(body), await self._fallback.rulebook())
        else:
            await asyncio.wait([searching], timeout=shares)
            found = _result(searching)
            asked = _intent_body(body, deadline - clock())
            routed = await self._classify(asked, found.encoding if found else None)
        if body.timeout_ms is None:  # The LLM may have had time of its own.
            deadline = max(deadline, clock() + _RESERVED_MS / 1000)
        naming = self._start(self._capabilities(routed, body, searching, deadline))
        parts: list[asyncio.Task[Any]] = [searching, naming, *filter(None, [publishing])]
        await asyncio.wait(parts, timeout=max(0, deadline - clock()))

        found = _result(searching)
        refused = searching.done() and isinstance(searching.exception(), InboxFull)
        if refused and routed.llm_skipped == "no_worker" and routed.intent is None:
            raise Overloaded("the workers are overloaded; try again shortly, or add workers")
        suggestions = _merged(_result(naming) or (), found if found and found.routed else None)
        published = publishing is None or _result(publishing) is not None
        return _reply(body, routed, found, suggestions, published=published)

    async def _prompt_alone(self, body: PromptBody, book: Rulebook) -> PromptResult:
        body = _with_id(_checked(body), body.event_id or new_id())
        routed = await self._intent_alone(_intent_body(body), book)
        return _reply(body, routed, None, (), published=not body.score)

    async def _identified(self, body: PromptBody) -> PromptBody:
        """With an id that only a repeat shares. It is keyed, or it could give the text away."""
        if body.event_id is not None or body.turn is None:
            return _with_id(body, body.event_id or new_id())
        said = encode((body.session_id, str(body.turn), body.text))
        digest = blake2b(said, digest_size=12, key=await self.log.shared.secret())
        return _with_id(body, digest.hexdigest())

    async def _search(self, search: Search) -> SearchReply:
        return (await self.request(search)).reply_as(SearchReply)

    async def _publish_after(
        self, search: asyncio.Task[SearchReply], seconds: float, turn: TurnStopped
    ) -> str:
        """Nobody waits for the turn's score, and on shared cores its model slows the search's."""
        await asyncio.wait([search], timeout=seconds)
        return await self.publish(turn)

    async def _capabilities(
        self,
        routed: IntentRouted,
        body: PromptBody,
        search: asyncio.Task[SearchReply],
        until: float,
    ) -> list[Match]:
        """The items that the intent names, as far as the catalogue has them."""
        names = routed.capabilities[:_MOST_LOOKED_UP]
        clock = asyncio.get_running_loop().time
        await asyncio.wait([search], timeout=(until - clock()) * _SEARCH_SHARE)
        found, left = _result(search), until - clock()
        if not names or left < 0.001:
            return []
        if not (found.routed if found else (await self.routing()).mode == "routed"):
            return []
        # Most prompts have such an intent, and asking is one more trip through the skills worker.
        kept, asked = self._lookups, (body.catalog, found and found.version, names)
        listing = kept.get(asked) or await self.lookup(names, catalog=body.catalog, timeout=left)
        if found and found.version:
            if len(kept) >= _LOOKUPS_KEPT:
                kept.clear()
            kept[asked] = listing
        score = routed.confidence
        return [
            Match(**structs.asdict(item), score=score, fits=True, why={"intent": score})
            for item in listing.items
            if item.key not in body.exclude and item.name not in body.exclude
        ]

    @per_loop
    def _lookups(self) -> dict[object, Listing]:
        return {}

    @per_loop
    def _parts(self) -> set[asyncio.Task[Any]]:
        return set()

    def _start(self, part: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """A late part is not cancelled: the user's turn should still be published."""
        task = asyncio.create_task(part)
        self._parts.add(task)
        task.add_done_callback(self._parts.discard)
        task.add_done_callback(lambda ended: ended.cancelled() or ended.exception())
        return task


def _checked(body: PromptBody) -> PromptBody:
    """Before any part is published."""
    body = as_received(body)
    check_text("text", body.text)
    if not body.text.strip():
        raise InvalidInput("`text` is empty; send what the user wrote")
    return body


def _with_id(body: PromptBody, event_id: str) -> PromptBody:
    turn = event_id if body.turn is None else body.turn
    return structs.replace(body, event_id=event_id, turn=turn)


def _intent_body(body: PromptBody, left: float | None = None) -> IntentBody:
    limit = None
    if body.timeout_ms and left is not None:
        reserved = min(body.timeout_ms * _RESERVED_SHARE, _RESERVED_MS)
        limit = max(int(left * 1000 - reserved), 1)
    shared = {name: getattr(body, name) for name in _SHARED}
    return IntentBody(text=body.text, path=body.path, timeout_ms=limit, context=True, **shared)


def _reply(
    body: PromptBody,
    routed: IntentRouted,
    found: SearchResult | None,
    suggestions: tuple[Match, ...],
    *,
    published: bool,
) -> PromptResult:
    assert body.turn is not None
    done: dict[Part, bool] = {
        "turn": published,
        "intent": routed.llm_skipped != "no_worker",
        "search": found is not None,
    }
    missing = tuple(part for part, ready in done.items() if not ready)
    return PromptResult(
        turn=body.turn,
        intent=PromptIntent(routed.intent, routed.confidence, routed.engine, routed.follow_up),
        matches=found.matches if found else (),
        suggestions=suggestions,
        context=render_suggestions(suggestions),
        search_id=found.search_id if found else None,
        missing=missing,
        degraded=bool(missing or routed.degraded or (found and found.degraded)),
    )


def _result(task: asyncio.Task[T]) -> T | None:
    """None for a part that is late, or that met an outage or overload."""
    if not task.done():
        return None
    error = task.exception()
    if isinstance(error, TurnstreamError) and (error.status >= 500 or isinstance(error, InboxFull)):
        return None
    return task.result()


def _merged(named: Sequence[Match], found: SearchResult | None) -> tuple[Match, ...]:
    searched = found.suggestions if found else ()
    by_key = {item.key: item for item in (*named, *searched)}
    return tuple(by_key.values())[:MOST_SUGGESTED]
