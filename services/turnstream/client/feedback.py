"""Corrections: telling the router which skill or intent was right, and taking that back."""

from contextlib import suppress
from typing import Unpack

from msgspec import UNSET, UnsetType

from turnstream.client.intent import IntentClient, check_body
from turnstream.client.routes import route
from turnstream.client.skill_corrections import SkillCorrectionsClient
from turnstream.contract.corrections import CorrectSkill
from turnstream.contract.errors import InvalidInput, NoAnswer, NotFound
from turnstream.contract.feedback import Correction, Corrections, FeedbackBody
from turnstream.contract.intent import CorrectIntent, WithdrawIntentCorrection
from turnstream.contract.log import Accepted, Event, Metadata
from turnstream.intent.correcting.tables import read_corrections
from turnstream.intent.file import intent_named
from turnstream.log.publish import new_id

_MOST_LISTED = 10_000
# A worker that is there refuses an unknown skill within this time.
_REFUSAL_SECONDS = 10.0
_SHARED = ("text", "session_id", "turn", "agent_id", *Metadata.__annotations__)


class FeedbackClient(IntentClient, SkillCorrectionsClient):
    async def feedback(
        self,
        text: str | None = None,
        *,
        session_id: str | None = None,
        turn: int | str | None = None,
        intent: str | UnsetType | None = UNSET,
        skill: str | None = None,
        not_skill: str | None = None,
        catalog: str | None = None,
        event_id: str | None = None,
        agent_id: str | None = None,
        **metadata: Unpack[Metadata],
    ) -> Accepted:
        """Correct how a request was routed. Name it by `text`, or by `session_id` and `turn`.

        `intent` needs `text`, and None says that no intent fits. The reply's `event_id` is the
        correction's id.
        """
        body = FeedbackBody(
            text=text,
            session_id=session_id,
            turn=turn,
            intent=intent,
            skill=skill,
            not_skill=not_skill,
            catalog=catalog,
            event_id=event_id,
            agent_id=agent_id,
            **metadata,
        )
        return await self.send_feedback(body)

    @route("POST /v1/feedback", status=202)
    async def send_feedback(self, body: FeedbackBody) -> Accepted:
        """Say which skill or intent was right for a request, or which skill was wrong."""
        check_body(body)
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

    @route("GET /v1/feedback")
    async def corrections(
        self, *, session_id: str | None = None, offset: int = 0, limit: int = 100
    ) -> Corrections:
        """The corrections in force, of skills and of intents, the newest first."""
        if offset < 0 or not 1 <= limit <= _MOST_LISTED:
            raise InvalidInput(f"`offset` starts at 0, and `limit` is from 1 to {_MOST_LISTED:,}")
        found = [each for each in await self._in_force() if session_id in (None, each.session_id)]
        found.sort(key=lambda each: (-each.time, each.id, each.kind))
        return Corrections(found[offset : offset + limit], len(found))

    async def withdraw(self, *correction_ids: str) -> Corrections:
        """Take corrections back. If one of the ids is unknown, none is withdrawn."""
        if not correction_ids:
            return Corrections([], 0)
        return await self._withdraw(correction_ids[0], list(correction_ids[1:]))

    @route("DELETE /v1/feedback/{correction_id}")
    async def _withdraw(self, correction_id: str, also: list[str] | None = None) -> Corrections:
        """Withdraw what one feedback taught, and what those in `also` did."""
        wanted = {correction_id, *(also or ())}
        found = [each for each in await self._in_force() if each.id in wanted]
        if wanted - {each.id for each in found}:
            raise NotFound("no correction has that id; `turnstream feedback list` shows them")
        # A skill and a not_skill that were given together go together.
        for each in {(c.id, c.session_id, c.kind == "intent"): c for c in found}.values():
            if each.kind == "intent":
                event = WithdrawIntentCorrection(correction_id=each.id, session_id=each.session_id)
                await self.request(event)
            else:
                await self.withdraw_skill_correction(each)
        return Corrections(found, len(found))

    async def _in_force(self) -> list[Correction]:
        return [*await read_corrections(self.log.counters), *await self.skill_corrections()]
