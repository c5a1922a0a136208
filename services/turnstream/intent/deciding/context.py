"""What a session's earlier intents add: a topic that fades, and whether a message continues it."""

from collections.abc import Sequence
from typing import NamedTuple

from turnstream.contract.intent import Engine, RecentIntent
from turnstream.message import gives_thanks, leaning

# What is left of a topic after a follow-up, an aside, and a message that had no intent.
_AFTER_FOLLOW_UP, _AFTER_ASIDE, _AFTER_NOTHING = 0.95, 0.9, 0.8
_HALF_LIFE_MS = 60 * 60 * 1000
_FADED = 0.25

# Chosen on the dev splits of SGD, CrossWOZ and CLINC150; one set for both languages.
_NEEDED = 0.7
_TOPIC_WEIGHT, _LEANING_WEIGHT = 0.2, 0.85
_RIVAL_WEIGHT = 3.0
_NEEDED_DESPITE_THANKS = 0.4


class Topic(NamedTuple):
    intent: str
    engine: Engine
    """The one that first found it."""
    strength: float
    """1 just after it was found, falling to 0."""


def topic_of(recent: Sequence[RecentIntent], now_ms: int) -> Topic | None:
    """The latest intent that is no aside. It fades with each turn that did not name it."""
    strength, latest = 1.0, None
    for each in reversed(recent):
        if each.aside or each.intent is None:
            strength *= _AFTER_ASIDE if each.aside else _AFTER_NOTHING
            continue
        latest = latest or each
        if not each.follow_up or each.intent != latest.intent:
            break
        strength *= _AFTER_FOLLOW_UP
    if latest is None or latest.intent is None:
        return None
    strength *= 0.5 ** (max(0, now_ms - latest.time) / _HALF_LIFE_MS)
    return Topic(latest.intent, latest.engine, strength) if strength > _FADED else None


def earlier_intents(recent: Sequence[RecentIntent]) -> list[str]:
    """The last three topics, the oldest first."""
    names = [each.intent for each in reversed(recent) if each.intent and not each.aside]
    return list(dict.fromkeys(names))[2::-1]


def continuing(topic: Topic, request: str, own: float, rival_lead: float) -> float | None:
    """The confidence that a request continues the topic, or None if it does not.

    `own` is the confidence that its words give the topic's intent. `rival_lead` is how far
    another intent stands above the threshold, so that a clear new topic wins.
    """
    if own < _NEEDED_DESPITE_THANKS and gives_thanks(request):
        return None
    carried = topic.strength * (_TOPIC_WEIGHT + _LEANING_WEIGHT * leaning(request))
    spare = own + carried - _RIVAL_WEIGHT * max(0.0, rival_lead) - _NEEDED
    return round(min(0.5 + spare / 2, 0.9), 3) if spare >= 0 else None
