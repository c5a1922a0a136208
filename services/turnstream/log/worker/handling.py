"""From one arrival to the step that finishes it: the handler, its retries, and giving up."""

import asyncio
import logging
from collections import Counter
from typing import Any

import msgspec
from msgspec.structs import replace

from turnstream.contract.codec import encode
from turnstream.contract.errors import Overloaded, TurnstreamError, Unavailable
from turnstream.contract.log import Event, Record
from turnstream.log import inboxes
from turnstream.log.commit import Step
from turnstream.log.keys import PartitionKeys
from turnstream.log.projections import Projection
from turnstream.log.replies import Answer
from turnstream.log.service import Moment
from turnstream.log.worker.context import Context
from turnstream.log.worker.intake import Arrival

logger = logging.getLogger(__name__)

MAX_FAILURES = 3
MAX_CRASHES = 5
_ANSWER_SECONDS = 0.05
_LONGEST_QUEUE_SECONDS = 1.5


class Prepared(msgspec.Struct, frozen=True):
    arrival: Arrival
    step: Step
    before: Projection | None = None
    state: Any = None
    """The projection's state once the records are appended."""


class Handling:
    """Outlives a partition's restarts, so that they do not reset an event's failures."""

    def __init__(self, context: Context, keys: PartitionKeys, inherited_ms: int) -> None:
        self._context, self._keys = context, keys
        self._inherited_ms = inherited_ms
        self._failures: Counter[tuple[bytes, str]] = Counter()

    def mark_tried(self, arrival: Arrival) -> None:
        """Its commit was refused, so its stream is not as new as it looked."""
        self._failures[arrival.id, arrival.sha] += 0

    def forget(self, arrival: Arrival) -> None:
        if self._failures:
            self._failures.pop((arrival.id, arrival.sha), None)

    async def attempt(
        self, arrival: Arrival, projection: Projection | None, first_in_lane: bool
    ) -> Prepared | None:
        """None when it should be tried again."""
        if arrival.deadline_ms and self._context.now_ms() > arrival.deadline_ms:
            return Prepared(arrival, replace(self._step(arrival), channel=None))
        if arrival.problem:
            return self.give_up(arrival, arrival.problem)
        if arrival.event is None:
            return None
        try:
            if first_in_lane and arrival.time <= self._inherited_ms:
                return await self._handle_inherited(arrival, arrival.event, projection)
            return await self._handle(arrival, arrival.event, projection)
        except Unavailable:
            return None
        except TurnstreamError as refusal:
            # A publisher that is told of the refusal leaves nothing for an operator to look into.
            if arrival.awaited:
                return Prepared(arrival, self._step(arrival, error=refusal), projection)
            return self.give_up(arrival, refusal)
        except Exception as error:
            return self._failed(arrival, error)

    def give_up(self, arrival: Arrival, error: TurnstreamError) -> Prepared:
        step = self._step(arrival, error=error)
        return Prepared(arrival, replace(step, reason=error.message, deadline_ms=None))

    def _failed(self, arrival: Arrival, error: Exception) -> Prepared | None:
        if isinstance(error, TimeoutError) and arrival.deadline_ms:
            return None
        logger.error("the handler failed on inbox entry %s", arrival.id.decode(), exc_info=error)
        self._failures[arrival.id, arrival.sha] += 1
        if self._failures[arrival.id, arrival.sha] < MAX_FAILURES:
            return None
        # Only the exception's type: its message might quote the conversation.
        what = "timed out" if isinstance(error, TimeoutError) else f"raised {type(error).__name__}"
        reason = f"the handler {what} on the last of {MAX_FAILURES} attempts"
        return self.give_up(arrival, TurnstreamError(reason, code="handler_failed"))

    async def _handle_inherited(
        self, arrival: Arrival, event: Event, projection: Projection | None
    ) -> Prepared:
        """The last owner died, perhaps of this event, so attempts are counted where they last."""
        entry = self._context.log.store, self._keys, self._context.spec.inbox, arrival.id
        seen_here = (arrival.id, arrival.sha) in self._failures
        self.mark_tried(arrival)
        if seen_here or await inboxes.is_first_attempt(*entry):
            return await self._handle(arrival, event, projection)
        async with self._context.suspects:
            if await inboxes.count_attempt(*entry) <= MAX_CRASHES:
                return await self._handle(arrival, event, projection)
        reason = f"a worker died while handling it, {MAX_CRASHES} times over"
        return self.give_up(arrival, TurnstreamError(reason, code="handler_failed"))

    async def _handle(self, arrival: Arrival, event: Event, before: Projection | None) -> Prepared:
        context, stream, event_id = self._context, arrival.stream, str(event.event_id)
        spec, fold = context.spec, context.spec.fold_for(stream.kind)
        if before is None:
            # A request's own throwaway stream is all but surely empty; the commit checks.
            new = stream == ("throwaway", event_id)
            if new and (arrival.id, arrival.sha) not in self._failures:
                before = Projection(fold.initial)
            else:
                before = await context.log.projections.read(spec, stream, self._keys)

        moment = self._moment(arrival)
        async with asyncio.timeout_at(moment.deadline):
            outcome = await context.service.handle(event, before.state, moment)

        state, step = before.state, self._step(arrival, reply=outcome.reply)
        step.head, step.event_id, step.attachment = before.head, event_id, outcome.attachment
        for made in outcome.records:
            record = _stamped(made, event, moment.now_ms, arrival.time)
            state, counts = fold.step(state, record), list(spec.counts(record))
            step.records.append(_stored(record))
            step.marked.append((record, spec.marks(record, state)))
            step.counts += counts
            if not spec.known_everywhere:
                step.own_counts.append(msgspec.msgpack.encode(counts))
        return Prepared(arrival, step, before, state)

    def _moment(self, arrival: Arrival) -> Moment:
        """Raises `Overloaded` rather than start a request that cannot finish in time."""
        context, hurried = self._context, False
        now_ms, seconds = context.now_ms(), context.settings.handler_timeout
        if arrival.deadline_ms:
            seconds = (arrival.deadline_ms - now_ms) / 1000
            allowed = (arrival.deadline_ms - arrival.time) / 1000
            if seconds < min(allowed / 5, _ANSWER_SECONDS):
                context.note_pressure(context.overloaded)
                raise Overloaded("the request waited until no time was left; try again shortly")
            wait = context.service.expected_wait()
            if hurried := wait > min(seconds / 2, _LONGEST_QUEUE_SECONDS):
                context.note_pressure(context.hurried)
        return Moment(now_ms, asyncio.get_running_loop().time() + seconds, hurried)

    def _step(
        self,
        arrival: Arrival,
        reply: msgspec.Struct | None = None,
        error: TurnstreamError | None = None,
    ) -> Step:
        address = (arrival.id, arrival.sha, arrival.stream, arrival.deadline_ms)
        if arrival.reply_to is None:
            return Step(*address)
        answer = Answer(arrival.ticket)
        if error:
            answer = Answer(arrival.ticket, error=error.problem, status=error.status)
        elif reply is not None:
            answer = Answer(arrival.ticket, reply=msgspec.Raw(encode(reply)))
        channel = self._context.log.store.keys.reply_channel(arrival.reply_to)
        return Step(*address, channel, encode(answer))


def _stamped(record: Record, event: Event, now_ms: int, published_ms: int) -> Record:
    return replace(
        record,
        event_id=event.event_id,
        time=now_ms,
        turn=record.turn if event.turn is None else event.turn,
        user_id=event.user_id,
        agent_id=event.agent_id or record.agent_id,
        tags=event.tags,
        traceparent=event.traceparent,
        occurred=event.occurred or published_ms,
        past=event.past,
    )


def _stored(record: Record) -> bytes:
    fields = msgspec.to_builtins(record)
    for name in record.sparse:
        if not fields[name]:
            del fields[name]
    return encode(fields)
