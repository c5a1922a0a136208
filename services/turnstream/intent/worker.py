"""The intent service: answer locally first, then let the LLM improve on it where it may."""

import asyncio
import random
from contextlib import suppress
from math import inf
from time import perf_counter
from typing import Any

from msgspec import to_builtins

from turnstream.contract.errors import Conflict, TurnstreamError, Unavailable
from turnstream.contract.intent import (
    CorrectIntent,
    Explanation,
    IntentCorrected,
    IntentCorrection,
    IntentRequest,
    IntentRouted,
    IntentShadowed,
    SessionIntents,
    ShadowFinished,
    WithdrawIntentCorrection,
)
from turnstream.contract.log import Health
from turnstream.intent import metrics
from turnstream.intent.asking.breaker import Breaker
from turnstream.intent.asking.prompt import Verdict
from turnstream.intent.asking.tier import LlmTier
from turnstream.intent.deciding.choice import Evidence, by_llm, decide
from turnstream.intent.deciding.context import earlier_intents, topic_of
from turnstream.intent.document import INTENTS_DOCUMENT
from turnstream.intent.fold import spec
from turnstream.intent.local import fired_rules
from turnstream.intent.policy import Report, chat_of, policy_of
from turnstream.intent.tiers import Tiers
from turnstream.log import Log
from turnstream.log.service import Moment, Outcome, Service
from turnstream.message import read_message
from turnstream.settings import Settings

# Kept back from a request's time for its commit: this share of what is left, up to a limit.
_COMMIT_SHARE, _COMMIT_SECONDS = 0.3, 0.25
_SHADOW_SLOTS = 0.5
# More would queue at the encoder, ahead of the requests that somebody waits for.
_PAST_AT_ONCE = 8
_BREAKER_WATCH_SECONDS = 1.0

_Event = IntentRequest | ShadowFinished | CorrectIntent | WithdrawIntentCorrection


class IntentService(Service):
    def __init__(self, settings: Settings, log: Log) -> None:
        self.spec = spec(settings)
        # Calls that hang must leave as many handlers free as there would be without an LLM.
        self.concurrency = Service.concurrency + settings.intent_llm_concurrency
        self._log = log
        self._policy = policy_of(settings)
        self._tiers = Tiers(settings, log)
        self._threshold = settings.intent_threshold
        self._breaker = Breaker(log.store)
        self._past_slots = asyncio.Semaphore(_PAST_AT_ONCE)
        self._shadows: set[asyncio.Task[None]] = set()
        chat = chat_of(settings) if self._policy.enabled else None
        self._llm_tier = LlmTier(settings, chat, self._breaker) if chat else None

    async def prepare(self) -> None:
        await self._tiers.prepare()

    async def run(self) -> None:
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._tiers.follow())
                if self._llm_tier:
                    tasks.create_task(self._watch_breaker())
        except asyncio.CancelledError:
            for shadow in self._shadows:
                shadow.cancel()
            if self._llm_tier:
                await self._llm_tier.chat.close()
            raise

    def expected_wait(self) -> float:
        return self._tiers.pool.expected_wait()

    async def handle(self, event: _Event, state: SessionIntents, moment: Moment) -> Outcome:
        match event:
            case IntentRequest(past=True):
                if self._tiers.loading:  # Nobody waits for history, so it gets the best answer.
                    raise Unavailable("the intents are still being learned")
                async with self._past_slots:
                    return await self._classify(event, state, moment)
            case IntentRequest():
                return await self._classify(event, state, moment)
            case CorrectIntent():
                return await self._correct(event, moment.now_ms)
            case WithdrawIntentCorrection():
                held = self._tiers.held
                return Outcome(await held.withdraw(event.correction_id, event.session_id))
        shadowed = IntentShadowed(
            path=self._policy.label(event.path),
            agreed=event.agreed,
            llm_skipped=event.llm_skipped,
            latency_ms=event.latency_ms,
        )
        return Outcome([shadowed])

    def committed(self, event: Any, records: Any) -> None:
        record = records[0]
        if not isinstance(record, IntentRouted | IntentShadowed):
            for change in records:
                self._tiers.held.apply(change)
            return
        if record.past:
            return
        metrics.observe(record)
        if (
            self._llm_tier
            and isinstance(record, IntentRouted)
            and self._policy.shadows(record.path)
            and not (record.degraded or record.engine == "correction")
            and random.random() < self._policy.shadow_rate
        ):
            shadow = asyncio.create_task(self._shadow(self._llm_tier, event.text, record))
            self._shadows.add(shadow)
            shadow.add_done_callback(self._shadows.discard)

    def health(self) -> Health:
        waiting_for = self._tiers.waiting_for
        fault = self._llm_tier.fault if self._llm_tier else None
        return Health(
            ready=waiting_for is None,
            versions={} if waiting_for else {INTENTS_DOCUMENT: self._tiers.book.version},
            details=to_builtins(Report(self._policy, fault)),
            note=waiting_for,
            loading=self._tiers.loading,
        )

    async def _classify(
        self, request: IntentRequest, state: SessionIntents, moment: Moment
    ) -> Outcome:
        started, recent = perf_counter(), state.recent if request.context else ()
        left = moment.deadline - asyncio.get_running_loop().time()
        deadline = moment.deadline - min(left * _COMMIT_SHARE, _COMMIT_SECONDS)
        classifier = self._tiers.classifier()
        book = classifier.book
        reading = await book.read(request.text, classifier.is_word)
        evidence: Evidence | None = Evidence(reading)
        if classifier.needs_encoder(reading):
            evidence = (
                None
                if moment.hurried
                else await self._tiers.evidence(classifier, reading, request.encoding, deadline)
            )
        now = request.occurred if request.past and request.occurred else moment.now_ms
        topic = None if reading.message.closing else topic_of(recent, now, book.intents)
        answer = decide(evidence or Evidence(reading), self._threshold, topic)

        path = "deferred" if request.past else request.path
        skipped = self._policy.ruling(path).skipped
        if self._llm_tier and skipped is None:
            if moment.hurried or answer.engine == "correction":
                skipped = "hurried" if moment.hurried else "corrected"
            else:
                earlier = [
                    name for name in earlier_intents(recent) if topic and name in book.intents
                ]
                verdict = await self._llm_tier.ask(book, request.text, deadline, earlier=earlier)
                if isinstance(verdict, Verdict):
                    answer = by_llm(verdict, answer, topic)
                else:
                    skipped = verdict
        routed = book.record(
            answer,
            reading,
            path=self._policy.label(path),
            llm_skipped=skipped,
            seconds=perf_counter() - started,
            degraded=skipped == "hurried" or (evidence is None and answer.engine != "llm"),
        )
        explanation = Explanation(fired_rules(answer, reading)) if request.explain else None
        return Outcome([routed], explanation)

    async def _correct(self, event: CorrectIntent, now_ms: int) -> Outcome:
        def encode() -> bytes:
            return self._tiers.vectors().packed(read_message(event.text).request)

        try:
            vector = await asyncio.to_thread(encode)
        except Unavailable as error:
            # Waiting it out would hold up the session's other requests.
            raise Conflict(f"a correction needs the encoder: {error}", code="no_encoder") from None
        correction = IntentCorrection(
            str(event.event_id), "intent", event.intent, now_ms, None, event.session_id, event.turn
        )
        record = IntentCorrected(correction=correction, vector=vector)
        return Outcome(await self._tiers.held.add(record))

    async def _shadow(self, llm_tier: LlmTier, text: str, served: IntentRouted) -> None:
        started = perf_counter()
        earlier = [served.intent] if served.intent and served.follow_up else []
        book = self._tiers.book
        verdict = await llm_tier.ask(book, text, inf, earlier=earlier, share=_SHADOW_SLOTS)
        if verdict in ("busy", "breaker_open"):
            return
        finished = ShadowFinished(
            path=served.path,
            agreed=isinstance(verdict, Verdict) and verdict.intent == served.intent,
            llm_skipped=None if isinstance(verdict, Verdict) else verdict,
            latency_ms=round((perf_counter() - started) * 1000),
        )
        with suppress(TurnstreamError):  # A sample that is lost only makes the sample smaller.
            await self._log.publisher.publish(self.spec.inbox, finished)

    async def _watch_breaker(self) -> None:
        while True:
            with suppress(Unavailable):
                metrics.BREAKER_OPEN.set(await self._breaker.ask("read") != "closed")
            await asyncio.sleep(_BREAKER_WATCH_SECONDS)
