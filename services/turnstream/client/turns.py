"""Publishing finished turns."""

from collections.abc import Iterable, Mapping
from typing import Unpack, cast

from turnstream.client.base import BaseClient
from turnstream.contract.calls import Call, Calls
from turnstream.contract.emotion import Role, TurnScored, TurnStopped
from turnstream.contract.log import EventFields
from turnstream.contract.ratings import Rate, Rater, Rating
from turnstream.log.publish import WAIT_SECONDS


class TurnsClient(BaseClient):
    async def publish_turn(
        self,
        session_id: str,
        text: str,
        *,
        role: Role = "assistant",
        calls: Iterable[Call | Mapping[str, str]] = (),
        interrupted: bool = False,
        **fields: Unpack[EventFields],
    ) -> str:
        """Returns the event's id once Redis has it. A repeated `event_id` counts once.

        Each of `calls` has a `tool` and an `outcome`: ok, error or rejected.
        """
        event = TurnStopped(
            session_id=session_id,
            text=text,
            role=role,
            calls=cast(Calls, tuple(calls)),
            interrupted=interrupted,
            **fields,
        )
        return await self.publish(event)

    async def score_turn(
        self,
        session_id: str,
        text: str,
        *,
        role: Role = "assistant",
        timeout: float = WAIT_SECONDS,
        calls: Iterable[Call | Mapping[str, str]] = (),
        interrupted: bool = False,
        **fields: Unpack[EventFields],
    ) -> TurnScored:
        """Publish, and wait for the record. After a timeout the turn is still scored."""
        event = TurnStopped(
            session_id=session_id,
            text=text,
            role=role,
            calls=cast(Calls, tuple(calls)),
            interrupted=interrupted,
            **fields,
        )
        return (await self.request(event, timeout)).record_as(TurnScored)

    async def rate(
        self,
        session_id: str,
        rating: Rating,
        *,
        by: Rater = "user",
        **fields: Unpack[EventFields],
    ) -> str:
        """Say what a user or a reviewer thought of a turn, or else of the whole session."""
        event = Rate(session_id=session_id, rating=rating, by=by, **fields)
        return await self.publish(event)
