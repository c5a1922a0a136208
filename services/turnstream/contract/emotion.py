"""The emotion service's event, record and projection."""

from typing import Literal, get_args

from msgspec import Struct, field

from turnstream.contract.calls import Calls, ToolCounts
from turnstream.contract.hosts import HookHost
from turnstream.contract.limits import Id, check_text
from turnstream.contract.log import Event, Record

Dimension = Literal["pleasant", "sad", "angry", "anxious", "unwell", "confused", "neutral"]
DIMENSIONS: tuple[Dimension, ...] = get_args(Dimension)

Role = Literal["assistant", "user"]
Signal = Literal["complaint", "correction", "giving_up", "wants_human", "thanks"]
SIGNALS: tuple[Signal, ...] = get_args(Signal)
BAD_SIGNALS: tuple[Signal, ...] = ("complaint", "correction", "giving_up", "wants_human")
Language = Literal["zh", "ja", "ko", "en"]


class Scores(Struct, frozen=True, gc=False):
    pleasant: float = 0.0
    sad: float = 0.0
    angry: float = 0.0
    anxious: float = 0.0
    unwell: float = 0.0
    confused: float = 0.0
    neutral: float = 0.0

    def __getitem__(self, dimension: Dimension) -> float:
        score: float = getattr(self, dimension)
        return score

    @property
    def dominant(self) -> Dimension:
        """The highest of the seven. Neutral wins a tie, so no signal at all is neutral."""
        return max(reversed(DIMENSIONS), key=self.__getitem__)


class TurnStopped(Event, frozen=True, kw_only=True, tag="turn_stopped"):
    session_id: Id
    text: str
    role: Role = "assistant"
    hash_text: bool | None = None
    """True makes `text_hash` plain FNV-1a, from which a short text can be guessed; false, 0."""
    in_order: bool = False
    """The host sends every message of this session, so its first one answers no earlier work."""
    calls: Calls = ()
    """The tools that the assistant called in this turn, in order."""
    interrupted: bool = False
    """The user stopped the assistant before it had finished."""
    host: HookHost | None = None
    """The program that has the session's transcript, and can resume it."""

    def __post_init__(self) -> None:
        check_text("text", self.text)


class TurnScored(Record, frozen=True, kw_only=True, tag="turn_scored"):
    sparse = (*Record.sparse, "apology", "tools", "repeats", "unrecovered", "interrupted", "host")

    role: Role = "assistant"
    scores: Scores
    dominant: Dimension
    language: Language
    length: int
    """In characters."""
    text_hash: int
    """32 bits, keyed with the deployment's secret unless the event's `hash_text` said otherwise."""
    model: str
    profile: str
    signal: Signal | None = None
    """What a user's turn says of the assistant's work."""
    apology: bool = False
    """The assistant apologises for a mistake of its own."""
    tools: dict[str, ToolCounts] = field(default_factory=dict)
    repeats: int = 0
    """Calls that repeated the one just before, or an identical one that had failed."""
    unrecovered: int = 0
    """Errors after which their tool did not succeed in this turn."""
    interrupted: bool = False
    host: HookHost | None = None


class TrendPoint(Struct, frozen=True, gc=False):
    """One turn's own scores."""

    time: int
    dominant: Dimension
    scores: Scores


class Mood(Struct, frozen=True):
    scores: Scores = Scores()
    dominant: Dimension = "neutral"
    turns: int = 0
    trend: tuple[TrendPoint, ...] = ()


class Moods(Struct, frozen=True):
    assistant: Mood = Mood()
    user: Mood = Mood()
    pushed_back: bool = False
    """The user's last turn had a bad signal."""
