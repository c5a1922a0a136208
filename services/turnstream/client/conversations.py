"""Publishing turns, ratings, and whole conversations, of which only what is new is added."""

from collections.abc import Iterable, Mapping
from typing import Any, Unpack

import msgspec

from turnstream.client.base import BaseClient
from turnstream.client.loops import per_loop
from turnstream.client.routes import route
from turnstream.contract.calls import Call
from turnstream.contract.codec import decode
from turnstream.contract.conversations import MAX_CONVERSATION_BYTES, Added, ConversationBody
from turnstream.contract.emotion import Role, TurnScored, TurnStopped
from turnstream.contract.errors import InvalidInput
from turnstream.contract.log import EventFields, Metadata
from turnstream.contract.ratings import Rate, Rater, Rating
from turnstream.history import messages as message_lists
from turnstream.history.additions import Additions
from turnstream.history.conversation import Conversation, Excerpt
from turnstream.history.items import Items
from turnstream.history.matching import Match, since
from turnstream.log.publish import WAIT_SECONDS


class TurnFields(EventFields, total=False):
    role: Role
    calls: Iterable[Call | Mapping[str, str]]
    """Each has a `tool` and an `outcome`: ok, error or rejected."""
    interrupted: bool


def _turn(session_id: str, text: str, fields: Mapping[str, Any]) -> TurnStopped:
    given: dict[str, Any] = {**fields, "calls": tuple(fields.get("calls") or ())}
    return TurnStopped(session_id=session_id, text=text, **given)


class ConversationsClient(BaseClient):
    async def publish_turn(self, session_id: str, text: str, **fields: Unpack[TurnFields]) -> str:
        """Returns the event's id once Redis has it. A repeated `event_id` counts once."""
        return await self.publish(_turn(session_id, text, fields))

    async def score_turn(
        self,
        session_id: str,
        text: str,
        *,
        timeout: float = WAIT_SECONDS,
        **fields: Unpack[TurnFields],
    ) -> TurnScored:
        """Publish, and wait for the record. After a timeout the turn is still scored."""
        return (await self.request(_turn(session_id, text, fields), timeout)).record_as(TurnScored)

    async def rate(
        self, session_id: str, rating: Rating, *, by: Rater = "user", **fields: Unpack[EventFields]
    ) -> str:
        """Say what a user or a reviewer thought of a turn, or else of the whole session."""
        return await self.publish(Rate(session_id=session_id, rating=rating, by=by, **fields))

    async def publish_conversation(
        self,
        session_id: str,
        messages: Iterable[Any],
        *,
        catalog: str | None = None,
        agent_id: str | None = None,
        past: bool = False,
        **metadata: Unpack[Metadata],
    ) -> int:
        """Send the messages so far, as dicts or an SDK's objects. Returns the new turns' number."""
        body = ConversationBody(
            session_id, list(messages), catalog, agent_id=agent_id, past=past, **metadata
        )
        try:
            data = msgspec.json.encode(body, enc_hook=lambda message: message.model_dump())
        except (AttributeError, TypeError, UnicodeError):
            raise InvalidInput(
                "`messages` holds something that is not JSON or valid Unicode"
            ) from None
        return (await self.add_conversation(decode(data, ConversationBody))).turns

    @route("POST /v1/conversations", status=202, max_bytes=MAX_CONVERSATION_BYTES)
    async def add_conversation(self, body: ConversationBody) -> Added:
        """Store what is new in a list of messages, sent after each turn or once at the end."""
        turns = message_lists.read(body.messages, body.occurred)
        additions = await Additions.read(
            self.log,
            Conversation(body.session_id, turns, body.user_id, body.tags),
            agent_id=body.agent_id,
            traceparent=body.traceparent,
            past=body.past,
        )
        added = await self._add(additions, await additions.of_messages(), body.catalog)
        await additions.leave_bookmark()
        return added

    @route("POST /v1/excerpts", status=202, max_bytes=MAX_CONVERSATION_BYTES)
    async def add_excerpt(self, body: Excerpt) -> Added:
        """Store what is new in a transcript's latest turns. A connected host's server calls it."""
        additions = await Additions.read(
            self.log, body.conversation, whole=False, agent_id=body.agent_id
        )
        return await self._add(additions, additions.of_excerpt(body))

    async def _add(
        self, additions: Additions, matches: list[Match], catalog: str | None = None
    ) -> Added:
        keys, turns = await self._items.keys(catalog) if catalog else {}, 0
        for match in since(matches, await additions.erased_at()):
            names = filter(keys.__contains__, match.turn.skills)
            uses = (additions.use(match, name, str(catalog), keys[name]) for name in names)
            for event in filter(None, [*additions.request(match), *uses, additions.work(match)]):
                await self.publish(event)
                turns += isinstance(event, TurnStopped)
        return Added(turns)

    @per_loop
    def _items(self) -> Items:
        return Items(self.log)
