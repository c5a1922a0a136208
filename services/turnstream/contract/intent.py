"""What the intent service is given, what it records and what it answers."""

from typing import Annotated, Literal

from msgspec import UNSET, Meta, Struct, UnsetType

from turnstream.contract.feedback import CorrectionEvent, EventBody
from turnstream.contract.limits import Id, check_text
from turnstream.contract.log import (
    VERSION,
    Event,
    Record,
    Request,
)

Engine = Literal["rules", "examples", "llm", "correction"]
LlmSkipped = Literal[
    "mode_off",
    "path_closed",
    "breaker_open",
    "busy",
    "timeout",
    "error",
    "unparsable",
    "no_worker",
    "hurried",
    "corrected",
]
RuleKind = Literal["keyword", "hint", "pattern", "exclude"]
RuleNote = Literal["negated", "typo", "weak"]
BreakerState = Literal["closed", "open", "half_open"]


class Intent(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """One `[intents.NAME]` table of an intents file."""

    description: str = ""
    keywords: tuple[str, ...] = ()
    hints: tuple[str, ...] = ()
    patterns: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    examples: tuple[str, ...] = ()
    unlike: tuple[str, ...] = ()
    """Requests that resemble it and have no intent. The intents that have some share them all."""
    covers: tuple[str, ...] = ()
    """Intents whose words are an everyday part of this one, and so seldom a change of topic."""
    capabilities: tuple[str, ...] = ()
    follow_ups: bool = True
    """False for an intent, such as small talk, that later messages never continue."""


class IntentSet(Struct, frozen=True):
    """The intents that every replica follows. Their order breaks ties."""

    intents: dict[str, Intent]
    v: Annotated[int, Meta(ge=1, le=VERSION)] = VERSION
    version: str | UnsetType = UNSET
    """In a reply: the `intents_version` of what this set classifies."""
    extends: Literal["defaults"] | UnsetType = UNSET
    """In a sync: add to the default set, instead of replacing it."""


class IntentsSynced(Struct, frozen=True):
    version: str
    intents: int
    examples: int


class IntentBody(EventBody, frozen=True):
    """What `POST /v1/intent` takes. `timeout_ms` is the caller's own deadline."""

    text: str
    session_id: Id | None = None
    path: Id = "stream"
    timeout_ms: Annotated[int, Meta(ge=1, le=600_000)] | None = None
    context: bool = False
    explain: bool = False


class IntentRequest(Request, frozen=True, kw_only=True, tag="intent"):
    """A text to classify. `path` says how the caller waits, which decides if the LLM may run."""

    text: str
    path: Id = "stream"
    context: bool = False
    """Let the session's earlier intents count."""
    explain: bool = False
    """Reply with the rules that matched."""
    encoding: bytes | None = None
    """From the skills worker, which has encoded the same message. It only saves time."""

    def __post_init__(self) -> None:
        check_text("text", self.text)


class Candidate(Struct, frozen=True):
    intent: str
    confidence: float


class FiredRule(Struct, frozen=True):
    """A rule that matched, as it stands in the set that answered."""

    id: str
    intent: str
    kind: RuleKind
    phrase: str
    note: RuleNote | None = None
    """`negated` counted for nothing. `typo`, and `weak` (in a URL, a path or a log), for less."""


class Explanation(Struct, frozen=True):
    fired: tuple[FiredRule, ...]


class IntentRouted(Record, frozen=True, kw_only=True, tag="intent_routed"):
    """A classified request. `intent` is null when none fits, `llm_skipped` when the LLM answered.

    `path` is `other` for one that is not configured. `rules` holds ids such as
    `mail.keywords[2]`, never the words that matched.
    """

    sparse = (*Record.sparse, "aside", "degraded", "overruled")

    intent: str | None
    confidence: float
    engine: Engine
    llm_skipped: LlmSkipped | None
    runners_up: tuple[Candidate, ...]
    rules: tuple[str, ...]
    capabilities: tuple[str, ...]
    path: str
    latency_ms: float
    intents_version: str
    follow_up: bool = False
    """The session's earlier turns decided it."""
    aside: bool = False
    """A thank-you, or an intent without `follow_ups`: the conversation's topic stays as it was."""
    degraded: bool = False
    """The rules answered alone, since workers were short of time or could not be reached."""
    overruled: Candidate | None = None
    """The answer of the rules or examples, where the LLM or a correction gave another."""
    fired: tuple[FiredRule, ...] | UnsetType = UNSET
    """Only in a reply to `explain`. It is never stored."""


class CorrectIntent(CorrectionEvent, frozen=True, kw_only=True, tag="correct_intent"):
    """Says which intent is right for `text` and its close rewordings. Null is none."""

    text: str
    intent: Id | None

    def __post_init__(self) -> None:
        check_text("text", self.text)


class WithdrawIntentCorrection(
    CorrectionEvent, frozen=True, kw_only=True, tag="withdraw_intent_correction"
):
    """`session_id` is that of the correction."""

    correction_id: Id


class IntentCorrection(Struct, frozen=True):
    """Its `id` is the `event_id` of the feedback that made it. It is stored field for field."""

    id: str
    kind: Literal["intent"]
    name: str | None
    time: int
    catalog: None = None
    session_id: str | None = None
    turn: int | str | None = None


class IntentCorrected(Record, frozen=True, kw_only=True, tag="intent_corrected"):
    correction: IntentCorrection
    vector: bytes
    """The request's embedding. The text is never kept."""


class IntentCorrectionWithdrawn(
    Record, frozen=True, kw_only=True, tag="intent_correction_withdrawn"
):
    correction: IntentCorrection
    vector: bytes


class ShadowFinished(Event, frozen=True, kw_only=True, tag="intent_shadow"):
    """A worker's report that the LLM has classified a request that was already answered."""

    path: Id
    agreed: bool
    llm_skipped: LlmSkipped | None
    latency_ms: Annotated[int, Meta(ge=0, le=3_600_000)]


class IntentShadowed(Record, frozen=True, kw_only=True, tag="intent_shadowed"):
    path: str
    agreed: bool
    llm_skipped: LlmSkipped | None
    latency_ms: int


class RecentIntent(Struct, frozen=True):
    intent: str | None
    confidence: float
    engine: Engine
    time: int
    follow_up: bool = False
    aside: bool = False


class SessionIntents(Struct, frozen=True):
    """A session's latest intents, oldest first, and how often each has occurred."""

    requests: int = 0
    recent: tuple[RecentIntent, ...] = ()
    counts: dict[str, int] = {}


class Shadow(Struct, frozen=True):
    """What opening a closed path would do, judged from its sampled requests."""

    samples: int
    failures: int
    disagreement: float | None
    """The share of the LLM's answers that differed from the one served."""
    added_latency_ms: float
    """The mean over all samples, the failed ones included."""
    skipped: dict[str, int] = {}
    """The failures, by reason."""


class Gate(Struct, frozen=True):
    """Who serves a path now, and who has served it so far."""

    path: str
    engine: Engine
    llm_skipped: LlmSkipped | None
    setting: str
    """What decides `engine`, such as `intent_llm_in_stream = false`."""
    requests: int
    share: float
    engines: dict[str, int]
    skipped: dict[str, int]
    shadow: Shadow | None


class Gates(Struct, frozen=True):
    paths: list[Gate]
    workers: int
    llm_model: str | None
    breaker: BreakerState
    warnings: list[str]
    """One line for each setting or fault that keeps the LLM from doing what was asked of it."""
