"""Telling the router which skill or intent was right."""

from contextlib import suppress
from typing import Unpack

from msgspec import UNSET, UnsetType

from turnstream.client.intent import IntentClient
from turnstream.client.routes import route
from turnstream.contract.codec import as_received
from turnstream.contract.corrections import CorrectSkill
from turnstream.contract.errors import NoAnswer
from turnstream.contract.feedback import FeedbackBody
from turnstream.contract.intent import CorrectIntent
from turnstream.contract.log import Accepted, Event, EventFields
from turnstream.intent.file import intent_named
from turnstream.log.publish import new_id

# A worker that is there refuses an unknown skill within this time.
_REFUSAL_SECONDS = 10.0
_SHARED = ("text", "session_id", *EventFields.__annotations__)


class FeedbackClient(IntentClient):
    async def feedback(
        self,
        text: str | None = None,
        *,
        session_id: str | None = None,
        intent: str | UnsetType | None = UNSET,
        skill: str | None = None,
        not_skill: str | None = None,
        catalog: str | None = None,
        **fields: Unpack[EventFields],
    ) -> Accepted:
        """Correct how a request was routed. Name it by `text`, or by `session_id` and `turn`.

        `intent` needs `text`, and None says that no intent fits. The reply's `event_id` is the
        correction's id.
        """
        body = FeedbackBody(
            text=text,
            session_id=session_id,
            intent=intent,
            skill=skill,
            not_skill=not_skill,
            catalog=catalog,
            **fields,
        )
        return await self.send_feedback(body)

    @route("POST /v1/feedback", status=202)
    async def send_feedback(self, body: FeedbackBody) -> Accepted:
        """Say which skill or intent was right for a request, or which skill was wrong."""
        body = as_received(body)
        event_id = body.event_id or new_id()
        shared = {name: getattr(body, name) for name in _SHARED}
        shared["event_id"] = event_id
        events: list[Event] = []
        # The skill goes first: its worker may refuse it, and the intent is checked here.
        if body.skill or body.not_skill:
            events.append(
                CorrectSkill(
                    skill=body.skill, not_skill=body.not_skill, catalog=body.catalog, **shared
                )
            )
        if body.intent is not UNSET:
            book = await self._fallback.current()
            intent = body.intent and intent_named(body.intent, book.intents)
            events.append(CorrectIntent(intent=intent, **shared))
        for event in events:
            with suppress(NoAnswer):  # It is stored, and a worker will come to it.
                await self.request(event, _REFUSAL_SECONDS)
        return Accepted(event_id)
