"""Publishing finished turns."""

from collections.abc import Iterable, Mapping
from typing import Unpack, cast

from turnstream.client.base import BaseClient
from turnstream.contract.calls import Call, Calls
from turnstream.contract.emotion import Role, TurnScored, TurnStopped
from turnstream.contract.log import Metadata
from turnstream.contract.ratings import Rate, Rater, Rating
from turnstream.log.publish import WAIT_SECONDS


class TurnsClient(BaseClient):
    async def publish_turn(
        self,
        session_id: str,
        text: str,
        *,
        event_id: str | None = None,
        turn: int | str | None = None,
        role: Role = "assistant",
        agent_id: str | None = None,
        calls: Iterable[Call | Mapping[str, str]] = (),
        interrupted: bool = False,
        **metadata: Unpack[Metadata],
    ) -> str:
        """Returns the event's id once Redis has it. A repeated `event_id` counts once.

        Each of `calls` has a `tool` and an `outcome`: ok, error or rejected.
        """
        event = TurnStopped(
            session_id=session_id,
            text=text,
            event_id=event_id,
            turn=turn,
            role=role,
            agent_id=agent_id,
            calls=cast(Calls, tuple(calls)),
            interrupted=interrupted,
            **metadata,
        )
        return await self.publish(event)

    async def score_turn(
        self,
        session_id: str,
        text: str,
        *,
        event_id: str | None = None,
        turn: int | str | None = None,
        role: Role = "assistant",
        timeout: float = WAIT_SECONDS,
        agent_id: str | None = None,
        calls: Iterable[Call | Mapping[str, str]] = (),
        interrupted: bool = False,
        **metadata: Unpack[Metadata],
    ) -> TurnScored:
        """Publish, and wait for the record. After a timeout the turn is still scored."""
        event = TurnStopped(
            session_id=session_id,
            text=text,
            event_id=event_id,
            turn=turn,
            role=role,
            agent_id=agent_id,
            calls=cast(Calls, tuple(calls)),
            interrupted=interrupted,
            **metadata,
        )
        return (await self.request(event, timeout)).record_as(TurnScored)

    async def rate(
        self,
        session_id: str,
        rating: Rating,
        *,
        turn: int | str | None = None,
        by: Rater = "user",
        event_id: str | None = None,
        **metadata: Unpack[Metadata],
    ) -> str:
        """Say what a user or a reviewer thought of a turn, or else of the whole session."""
        event = Rate(
            session_id=session_id, rating=rating, turn=turn, by=by, event_id=event_id, **metadata
        )
        return await self.publish(event)
