"""Publishing finished turns."""

from turnstream.client.base import BaseClient
from turnstream.contract.emotion import Role, TurnScored, TurnStopped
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
    ) -> str:
        """Returns the event's id once Redis has it. A repeated `event_id` counts once."""
        event = TurnStopped(
            session_id=session_id, text=text, event_id=event_id, turn=turn, role=role
        )
        return await self.log.publisher.publish("turns", event)

    async def score_turn(
        self,
        session_id: str,
        text: str,
        *,
        event_id: str | None = None,
        turn: int | str | None = None,
        role: Role = "assistant",
        timeout: float = WAIT_SECONDS,
    ) -> TurnScored:
        """Publish, and wait for the record. After a timeout the turn is still scored."""
        event = TurnStopped(
            session_id=session_id, text=text, event_id=event_id, turn=turn, role=role
        )
        return (await self.log.publisher.request("turns", event, timeout)).record_as(TurnScored)
