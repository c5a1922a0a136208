"""What erasing and importing report."""

from msgspec import Struct, field

from turnstream.contract.log import Transferred


class ErasedUser(Struct, frozen=True):
    user_id: str
    sessions: int
    records: int
    waiting_events: int
    dead_letters: int


class ErasedAgent(Struct, frozen=True):
    agent_id: str
    records: int
    waiting_events: int
    dead_letters: int


class Imported(Transferred):
    differing: list[str] = field(default_factory=list)
    """Those of the `kept` that the backup has otherwise. The backup's version was not imported."""
    erased: int = 0
    """Records and events that were left out, as they have been erased since the backup."""
