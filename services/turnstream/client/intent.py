"""Classifying intent, which always answers, and looking after the intents."""

import asyncio
import time
from collections.abc import Mapping
from functools import cached_property
from math import ceil
from os import PathLike
from pathlib import Path
from typing import Unpack

from msgspec import UNSET, structs

from turnstream.client.base import BaseClient
from turnstream.client.loops import per_loop
from turnstream.client.routes import route
from turnstream.contract.codec import as_received
from turnstream.contract.errors import InboxFull, InvalidInput, TurnstreamError
from turnstream.contract.intent import (
    Explanation,
    Gates,
    Intent,
    IntentBody,
    IntentRequest,
    IntentRouted,
    IntentSet,
    IntentsSynced,
)
from turnstream.contract.log import EventFields
from turnstream.intent import metrics
from turnstream.intent.asking.breaker import Breaker
from turnstream.intent.asking.gates import gates_of
from turnstream.intent.deciding.choice import Evidence, decide
from turnstream.intent.document import (
    DEFAULTS_VERSION,
    INTENTS_DOCUMENT,
    document_of,
    intents_in_force,
)
from turnstream.intent.fallback import Fallback
from turnstream.intent.file import count_examples, default_intents, read_intents, with_defaults
from turnstream.intent.fold import SHADOW_TABLE, TRAFFIC_TABLE
from turnstream.intent.local import Rulebook, fired_rules
from turnstream.intent.policy import Policy, policy_of
from turnstream.log.publish import checked, new_id

_LONGEST_TIMEOUT = 600
_REPLY_SECONDS = 0.05


def milliseconds_of(timeout: float | None) -> int | None:
    if timeout is not None and not 0 < timeout <= _LONGEST_TIMEOUT:
        raise InvalidInput(f"`timeout` must be above 0 and at most {_LONGEST_TIMEOUT} seconds")
    return None if timeout is None else ceil(timeout * 1000)


def _request_of(body: IntentBody, seconds: float, encoding: bytes | None = None) -> IntentRequest:
    fields = structs.asdict(body)
    fields["timeout_ms"] = max(1, ceil(seconds * 1000))
    return IntentRequest(**fields, encoding=encoding)


class IntentClient(BaseClient):
    async def intent(
        self,
        text: str,
        *,
        session_id: str | None = None,
        path: str = "stream",
        timeout: float | None = None,
        context: bool = False,
        explain: bool = False,
        **fields: Unpack[EventFields],
    ) -> IntentRouted:
        """Classify `text`. In any outage the rules answer here, with `llm_skipped="no_worker"`.

        `timeout` is the caller's own deadline in seconds. By default it is `intent_timeout`, plus
        the LLM's time where `path` reaches the LLM. With `context`, the session's earlier intents
        count. With `explain`, `fired` spells out the rules that matched.
        """
        body = IntentBody(
            text=text,
            session_id=session_id,
            path=path,
            timeout_ms=milliseconds_of(timeout),
            context=context,
            explain=explain,
            **fields,
        )
        return await self.classify(body)

    @route("POST /v1/intent")
    async def classify(self, body: IntentBody) -> IntentRouted:
        """Classify a text. The rules answer even when Redis or every worker is down."""
        return await self._classify(as_received(body))

    async def _classify(self, body: IntentBody, encoding: bytes | None = None) -> IntentRouted:
        body = structs.replace(body, event_id=new_id()) if body.event_id is None else body
        started, fallback = time.monotonic(), self._fallback
        seconds = body.timeout_ms / 1000 if body.timeout_ms else self.settings.intent_timeout
        if await fallback.finds_workers(seconds):
            if body.timeout_ms is None:
                seconds += max(policy.llm_wait(body.path) for policy in fallback.policies)
            request = _request_of(body, seconds - (time.monotonic() - started), encoding)
            if routed := await self._ask_worker(request):
                return routed
        return await self._intent_alone(body, await fallback.rulebook())

    @route("GET /v1/intents")
    async def intents(self) -> IntentSet:
        """The set in force."""
        return await intents_in_force(self.log)

    async def sync_intents(
        self, source: str | PathLike[str] | Mapping[str, Intent] | IntentSet | None
    ) -> IntentsSynced:
        """Replace the intents on all replicas: by a file's, by these, or with None the defaults."""
        if source is None:
            return await self._reset_intents()
        if not isinstance(source, IntentSet | Mapping):
            source = await asyncio.to_thread(read_intents, Path(source))
        return await self._put_intents(
            source if isinstance(source, IntentSet) else IntentSet(dict(source))
        )

    @route("PUT /v1/intents")
    async def _put_intents(self, given: IntentSet) -> IntentsSynced:
        """Replace the intents on all replicas. A bad set is refused, and the old one stays."""
        wanted = with_defaults(given.intents) if given.extends else given.intents
        data, intents = await asyncio.to_thread(document_of, wanted)
        version = str(await self.log.shared.put(INTENTS_DOCUMENT, data))
        self._fallback.remember(IntentSet(dict(intents), version=version))
        return IntentsSynced(version, len(intents), count_examples(intents))

    @route("DELETE /v1/intents")
    async def _reset_intents(self) -> IntentsSynced:
        """Go back to the default intents."""
        await self.log.shared.delete(INTENTS_DOCUMENT)
        intents = dict(default_intents())
        self._fallback.remember(IntentSet(intents, version=DEFAULTS_VERSION))
        return IntentsSynced(DEFAULTS_VERSION, len(intents), count_examples(intents))

    @route("GET /v1/intent/gates")
    async def intent_gates(self) -> Gates:
        """For each path: the engine that serves it, the setting that decides so, its traffic."""
        replicas = await self.log.leases.replicas("intent")
        breaker = await Breaker(self.log.store).ask("read")
        traffic, shadows = await self.log.counters.read_many([TRAFFIC_TABLE, SHADOW_TABLE])
        return gates_of(replicas, self._own_policy, breaker, traffic, shadows)

    @per_loop
    def _fallback(self) -> Fallback:
        return Fallback(self.log)

    @cached_property
    def _own_policy(self) -> Policy:
        return policy_of(self.settings)

    async def _ask_worker(self, request: IntentRequest) -> IntentRouted | None:
        try:
            # Outlasts the request, so that a worker has dropped it by the time it is given up.
            async with asyncio.timeout(request.timeout_ms / 1000 + _REPLY_SECONDS):
                answer = await self.request(request)
        except (TimeoutError, InboxFull):
            pass
        except TurnstreamError as error:
            if error.status < 500:
                raise
        else:
            routed = answer.record_as(IntentRouted)
            if request.explain:
                return structs.replace(routed, fired=answer.reply_as(Explanation).fired)
            return routed
        self._fallback.recheck_workers()
        return None

    async def _intent_alone(self, body: IntentBody, book: Rulebook) -> IntentRouted:
        request = _request_of(body, 0)
        checked(request)
        started = time.perf_counter()
        reading = await book.read(request.text)
        answer = decide(Evidence(reading), self.settings.intent_threshold)
        routed = book.record(
            answer,
            reading,
            path=self._own_policy.label(request.path),
            llm_skipped="no_worker",
            seconds=time.perf_counter() - started,
            degraded=True,
        )
        metrics.observe(routed)
        return structs.replace(
            routed,
            event_id=body.event_id or new_id(),
            time=int(time.time() * 1000),
            turn=body.turn,
            fired=fired_rules(answer, reading) if body.explain else UNSET,
        )
