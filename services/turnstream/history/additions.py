"""The events that add to a session what it lacks of a conversation."""

import time
from collections.abc import Iterator, Mapping
from typing import Any, Self

from msgspec import structs

from turnstream.contract.codec import decode
from turnstream.contract.emotion import TurnStopped
from turnstream.contract.errors import InvalidInput
from turnstream.contract.intent import IntentRequest
from turnstream.contract.limits import MAX_PAGE
from turnstream.contract.log import Event, Stream
from turnstream.contract.ratings import Rate
from turnstream.contract.skills import Use
from turnstream.history.aligning import match_by_order
from turnstream.history.conversation import Conversation, Excerpt, Turn, project_tags
from turnstream.history.matching import Match, match_by_time
from turnstream.history.recorded import Fingerprints, Recorded
from turnstream.history.rows import Row
from turnstream.log import Log
from turnstream.log.inboxes import waiting_for

_LONGEST_WAIT_MS = 600_000
_DAY_MS = 86_400_000
_BOOKMARK_SECONDS = 400 * 86_400


def is_old(occurred: int | None) -> bool:
    """Then it is history, however it arrives, and nobody should be woken for it."""
    return occurred is not None and occurred < time.time() * 1000 - _DAY_MS


async def read_recorded(log: Log, session_id: str, *, whole: bool = True) -> Recorded:
    # The inbox first: an event moves from there to the stream, and never back.
    waiting = [_turn_in(data) for data in await waiting_for(log.store, "turns", session_id)]
    stream = Stream("session", session_id)
    records: list[Row] = [] if whole else await log.streams.latest(stream, MAX_PAGE // 2)
    after = None
    while whole:
        page = await log.streams.page(stream, after, MAX_PAGE)
        records += page.records
        whole = (after := page.next) is not None
    ours = [event for event in waiting if event and event.session_id == session_id]
    return Recorded(records, ours, Fingerprints(await log.shared.secret(), session_id))


def _turn_in(data: bytes) -> TurnStopped | None:
    try:
        return decode(data, TurnStopped)
    except InvalidInput:
        return None


class Additions:
    """`shared` are fields of every event."""

    def __init__(
        self, log: Log, conversation: Conversation, recorded: Recorded, shared: Mapping[str, Any]
    ) -> None:
        self._log, self.conversation, self.recorded = log, conversation, recorded
        self._fingerprint = recorded.fingerprints
        tags = (*shared.get("tags", ()), *conversation.tags, *project_tags(conversation.folder))
        about = {"session_id": conversation.id, "user_id": conversation.user_id, "tags": tags}
        self._shared = {**shared, **about}
        self._bookmark = f"bookmark:{self._fingerprint('bookmark')}"

    @classmethod
    async def read(
        cls, log: Log, conversation: Conversation, *, whole: bool = True, **shared: Any
    ) -> Self:
        recorded = await read_recorded(log, conversation.id, whole=whole)
        return cls(log, conversation, recorded, shared)

    async def of_messages(self, *, bookmarked: bool = True) -> list[Match]:
        """Where erasure or retention has removed the records, a bookmark says what was sent."""
        turns, start = self.conversation.turns, 0
        if bookmarked and (bookmark := await self._log.values.get(self._bookmark)):
            before, _, last = bookmark.decode().partition(" ")
            places = [place for place, turn in enumerate(turns) if last in self._marks_of(turn)]
            start = 1 + max((place for place in places if place <= int(before)), default=-1)
        return match_by_order(turns, self.recorded, start)

    async def leave_bookmark(self) -> None:
        if turns := self.conversation.turns:
            bookmark = f"{len(turns) - 1} {self._marks_of(turns[-1])[0]}"
            await self._log.values.set(self._bookmark, bookmark.encode(), seconds=_BOOKMARK_SECONDS)

    def _marks_of(self, turn: Turn) -> tuple[str, str]:
        """As it is, and as it was before its reply."""
        return self._fingerprint(turn.user, turn.reply), self._fingerprint(turn.user, "")

    def of_excerpt(self, excerpt: Excerpt) -> list[Match]:
        """What precedes the first turn that hooks saw is history, or a fork's copy of it."""
        turns, recorded = self.conversation.turns, self.recorded
        if not turns:
            return []
        last = turns[-1]
        # The session may well hold the same reply, but as that of an earlier turn.
        others = [*turns[:-1], structs.replace(last, reply="")] if excerpt.stopped else turns
        matches = match_by_time(others, recorded)
        if excerpt.stopped:
            same = (held.fingerprint == self._fingerprint(last.reply) for held in matches[-1].work)
            matches[-1].turn, matches[-1].has_reply = last, any(same) and not excerpt.again
            matches[-1].again = excerpt.again
        seen = [
            place
            for place, match in enumerate(matches)
            if match.has_user
            or match.id in recorded.turns
            or (excerpt.stopped and match.turn.prompt == last.prompt)
        ]
        heard = 0
        for match in matches:
            match.has_user |= not excerpt.score_user
            # By whichever clock, what follows a prompt is not earlier than it.
            heard, turn = max(heard, match.heard), match.turn
            turn.time, turn.ended = (at and max(at, heard) for at in (turn.time, turn.ended))
        return matches[seen[0] :] if seen else []

    async def erased_at(self) -> int:
        return (await self._log.erasures.of(self.conversation.id, self.conversation.user_id)).time

    def request(self, match: Match) -> Iterator[Event]:
        """Its intent is asked for as history's, since the request has been answered by now."""
        if (text := match.turn.user) and not match.has_user:
            fields = self._fields(match, match.turn.time, text, "user")
            # The turn goes last: once the session has it, a retry sends neither.
            if match.id not in self.recorded.routed:
                asked: dict[str, Any] = fields | {"past": True, "timeout_ms": _LONGEST_WAIT_MS}
                yield IntentRequest(text=text, context=True, **asked)
            yield TurnStopped(text=text, role="user", hash_text=False, **self._spoken, **fields)

    def work(self, match: Match) -> TurnStopped | None:
        turn = match.turn
        text = "" if match.has_reply else turn.reply
        calls = tuple(turn.calls[sum(held.calls for held in match.work) :])
        interrupted = turn.interrupted and not any(held.interrupted for held in match.work)
        if not (text or calls or interrupted):
            return None
        state = len(turn.calls), turn.interrupted, match.again
        fields = self._fields(match, turn.ended, text, "assistant", *state)
        return TurnStopped(
            text=text, calls=calls, interrupted=interrupted, **self._spoken, **fields
        )

    def use(self, match: Match, name: str, catalog: str, key: str) -> Use | None:
        usage = match.turn.skills[name]
        if self.recorded.has_use(key, match.id, usage.time if self.conversation.host else None):
            return None
        fields = self._fields(match, usage.time, key, "use")
        return Use(name=key, catalog=catalog, query=usage.request or None, ok=usage.ok, **fields)

    def rating(self) -> Rate | None:
        given, held = self.conversation.rating, self.recorded.ratings
        if given is None or held[-1:] == [given]:
            return None
        event_id = self._fingerprint("rating", given, len(held))
        last = self.conversation.turns[-1]
        return Rate(rating=given, event_id=event_id, occurred=last.last_time, **self._shared)

    @property
    def _spoken(self) -> dict[str, Any]:
        return {"in_order": True, "host": self.conversation.host}

    def _fields(self, match: Match, at: int | None, text: str, *what: object) -> dict[str, Any]:
        """The same thing gets the same id, so two senders at once count it once."""
        event_id = self._fingerprint(match.id, *what)[-10:] + self._fingerprint(text)
        past = self._shared.get("past") or is_old(at)
        return self._shared | {"event_id": event_id, "turn": match.id, "occurred": at, "past": past}
