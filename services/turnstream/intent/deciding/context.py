"""What a session's earlier intents add: a topic that fades, and whether a message continues it."""

from collections.abc import Container, Mapping, Sequence
from typing import NamedTuple

from turnstream.contract.intent import Engine, RecentIntent
from turnstream.intent.deciding.answer import Answer
from turnstream.intent.local import Reading
from turnstream.message import faded, gives_thanks

# Chosen on the dev splits of SGD, CrossWOZ and CLINC150; one set for both languages.
_EACH_TURN = 0.8
_NEEDED = 0.7
_TOPIC_WEIGHT, _LEANING_WEIGHT = 0.2, 0.85
_RIVAL_WEIGHT = 3.0
_KEYWORD_LEAD = 0.25


class Topic(NamedTuple):
    intent: str
    engine: Engine
    """The one that first found it."""
    strength: float
    """1 just after it was found, falling to 0."""


def topic_of(recent: Sequence[RecentIntent], now_ms: int, intents: Container[str]) -> Topic | None:
    """The latest intent that is no aside. It fades with time, and with turns that have none."""
    for turns, each in enumerate(each for each in reversed(recent) if not each.aside):
        if each.intent is not None:
            strength = faded(turns, now_ms - each.time, _EACH_TURN) * (each.intent in intents)
            return Topic(each.intent, each.engine, strength) if strength else None
    return None


def earlier_intents(recent: Sequence[RecentIntent]) -> list[str]:
    """The last three topics, the oldest first."""
    names = [each.intent for each in reversed(recent) if each.intent and not each.aside]
    return list(dict.fromkeys(names))[2::-1]


def continuing(
    topic: Topic, reading: Reading, confidences: Mapping[str, float], own: Answer, threshold: float
) -> float | None:
    """The confidence that a request continues the topic, or None if it does not.

    `own` is its answer by itself. If that stands well above the threshold, it is a new topic.
    """
    matches, message = reading.matches, reading.message
    if topic.intent in matches.excluded or gives_thanks(message.request):
        return None
    lead = own.confidence - threshold if own.engine == "examples" else 0.0
    if matches.has_keyword(own.intent) and not matches.has_keyword(topic.intent):
        lead = max(lead, _KEYWORD_LEAD)
    carried = topic.strength * (_TOPIC_WEIGHT + _LEANING_WEIGHT * message.leaning)
    support = confidences.get(topic.intent, 0.0) + carried * matches.share_of(topic.intent)
    spare = support - _RIVAL_WEIGHT * lead - _NEEDED
    return round(min(0.5 + spare / 2, 0.9), 3) if spare >= 0 else None
