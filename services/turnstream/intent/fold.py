"""What intent records add up to: a session's recent intents, and the traffic of each path."""

from collections.abc import Iterator

from turnstream.contract.intent import (
    CorrectIntent,
    IntentCorrected,
    IntentCorrectionWithdrawn,
    IntentRequest,
    IntentRouted,
    IntentShadowed,
    RecentIntent,
    SessionIntents,
    ShadowFinished,
    WithdrawIntentCorrection,
)
from turnstream.contract.log import Record
from turnstream.corrections import shelf
from turnstream.insight.marks import Marks
from turnstream.insight.trouble import ASIDE
from turnstream.log.service import Count, Fold, Spec
from turnstream.settings import Settings

RECENT = 20

# Fields are "<path> <engine> <llm_skipped>" and "<path> <outcome>"; a path holds no space.
TRAFFIC_TABLE = "intent:traffic"
SHADOW_TABLE = "intent:shadow"
NOT_SKIPPED = "none"


def fold(state: SessionIntents, record: Record) -> SessionIntents:
    if not isinstance(record, IntentRouted):
        return state
    time = record.occurred if record.past and record.occurred else record.time
    latest = RecentIntent(
        record.intent, record.confidence, record.engine, time, record.follow_up, record.aside
    )
    tally = state.counts
    if record.intent is not None:
        tally = {**tally, record.intent: tally.get(record.intent, 0) + 1}
    return SessionIntents(state.requests + 1, (*state.recent, latest)[-RECENT:], tally)


def counts(record: Record) -> Iterator[Count]:
    if isinstance(record, IntentRouted) and not record.past:
        skipped = record.llm_skipped or NOT_SKIPPED
        yield Count(TRAFFIC_TABLE, f"{record.path} {record.engine} {skipped}")
    elif isinstance(record, IntentShadowed):
        yield Count(SHADOW_TABLE, f"{record.path} {shadow_outcome(record)}")
        yield Count(SHADOW_TABLE, f"{record.path} milliseconds", record.latency_ms)
        if record.llm_skipped:
            yield Count(SHADOW_TABLE, f"{record.path} failed {record.llm_skipped}")
    elif isinstance(record, IntentCorrected | IntentCorrectionWithdrawn):
        yield from shelf.counts(record)


def shadow_outcome(record: IntentShadowed) -> str:
    if record.llm_skipped:
        return "failed"
    return "agreed" if record.agreed else "disagreed"


def marks(record: Record, _: object) -> Marks | None:
    if not isinstance(record, IntentRouted):
        return None
    return Marks({ASIDE: 1.0} if record.aside else {}, [("intent", record.intent)], part="intent")


def spec(settings: Settings) -> Spec:
    return Spec(
        name="intent",
        inbox="intents",
        events=(IntentRequest, ShadowFinished, CorrectIntent, WithdrawIntentCorrection),
        records=(IntentRouted, IntentShadowed, IntentCorrected, IntentCorrectionWithdrawn),
        session=Fold(version=1, initial=SessionIntents(), step=fold),
        counts=counts,
        marks=marks,
        known_everywhere=True,
    )


def view(state: SessionIntents) -> SessionIntents:
    return state
