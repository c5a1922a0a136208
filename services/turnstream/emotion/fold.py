"""How scored turns add up to a mood."""

from functools import partial
from typing import NamedTuple

from turnstream.contract.emotion import (
    BAD_SIGNALS,
    DIMENSIONS,
    Dimension,
    Mood,
    Moods,
    Scores,
    TrendPoint,
    TurnScored,
    TurnStopped,
)
from turnstream.contract.models import TrialRequested
from turnstream.contract.ratings import Rate, Rated
from turnstream.emotion import marks
from turnstream.log.service import Fold, Spec
from turnstream.settings import Settings

TREND_TURNS = 30
_FEELINGS = tuple(dimension for dimension in DIMENSIONS if dimension != "neutral")


class Tuning(NamedTuple):
    threshold: float
    decay: float
    step: float
    cap: float


def fold(mood: Mood, turn: TurnScored, tuning: Tuning) -> Mood:
    """Let old feeling fade, then add this turn's, one bounded step at a time."""
    scores = mood.scores
    if turn.scores[turn.scores.dominant] >= tuning.threshold:
        scores = Scores(*(_moved(scores[name], turn.scores[name], tuning) for name in DIMENSIONS))
    trend = (*mood.trend, TrendPoint(turn.time, turn.dominant, turn.scores))[-TREND_TURNS:]
    return Mood(scores, _dominant(scores, tuning), mood.turns + 1, trend)


def _moved(old: float, score: float, tuning: Tuning) -> float:
    gain = min(score, tuning.step) if score >= tuning.threshold else 0.0
    return min(old * tuning.decay + gain, tuning.cap)


def _dominant(scores: Scores, tuning: Tuning) -> Dimension:
    """Neutral saturates in any long session, and would hide every change."""
    strongest = max(_FEELINGS, key=scores.__getitem__)
    return strongest if scores[strongest] >= tuning.threshold else "neutral"


def _fold_by_role(moods: Moods, turn: TurnScored | Rated, tuning: Tuning) -> Moods:
    if isinstance(turn, Rated):
        return moods
    if turn.role == "user":
        return Moods(moods.assistant, fold(moods.user, turn, tuning), turn.signal in BAD_SIGNALS)
    if not turn.length:  # it only made calls
        return moods
    return Moods(fold(moods.assistant, turn, tuning), moods.user, moods.pushed_back)


def spec(settings: Settings) -> Spec:
    tuning = Tuning(
        settings.emotion_threshold,
        settings.emotion_decay,
        settings.emotion_step,
        settings.emotion_cap,
    )
    return Spec(
        name="emotion",
        inbox="turns",
        events=(TurnStopped, TrialRequested, Rate),
        records=(TurnScored, Rated),
        session=Fold(2, Moods(), partial(_fold_by_role, tuning=tuning), tuning),
        marks=marks.marks,
        known_everywhere=True,
    )
