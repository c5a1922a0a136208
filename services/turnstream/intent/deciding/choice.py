"""Choosing among a correction, the rules, the examples, a paste and the earlier turns. Pure."""

from collections.abc import Mapping
from math import inf
from typing import NamedTuple

from turnstream.contract.intent import Intent
from turnstream.intent.asking.prompt import Verdict
from turnstream.intent.deciding.answer import Answer, by_examples, by_rules
from turnstream.intent.deciding.context import Topic, continuing
from turnstream.intent.local import Reading
from turnstream.intent.matching.rules import SURE
from turnstream.message.text import estimate_tokens

# All were chosen on the train and dev splits; one set for both languages.
# Below this confidence the examples speak against an intent, and its hints no longer answer.
_DOUBTED = 0.1
# In a request of more tokens, a keyword says less and less of what the whole is about.
_SHORT = 12
# A covered intent must be this many times as likely as the one that covers it; more if that is
# the topic.
_TO_OPEN, _TO_CHANGE_TOPIC = 1.8, 3.0


class Evidence(NamedTuple):
    """All that is known of one message by itself."""

    reading: Reading
    confidences: Mapping[str, float] = {}
    """The examples', if they were asked."""
    intents: Mapping[str, Intent] = {}
    correction: Verdict | None = None


def decide(evidence: Evidence, threshold: float, topic: Topic | None = None) -> Answer:
    reading = evidence.reading
    if reading.matches.sure:
        answer = by_rules(reading.matches)
    else:
        answer = _by_itself(evidence, threshold)
        if topic and topic.intent != answer.intent:
            confidence = continuing(topic, reading, evidence.confidences, answer, threshold)
            answer = (
                answer.following(topic.intent, confidence, topic.engine) if confidence else answer
            )
    answer = _by_covering_intent(evidence, answer, threshold, topic) or answer
    return answer.overruled(*evidence.correction, "correction") if evidence.correction else answer


def by_llm(verdict: Verdict, local: Answer, topic: Topic | None) -> Answer:
    """The earlier turns decided if it names the topic, which the message alone did not give."""
    continues = topic is not None and verdict.intent == topic.intent
    plain_to_see = local.intent == verdict.intent and not local.follow_up
    return local.overruled(*verdict, "llm")._replace(follow_up=continues and not plain_to_see)


def _by_itself(evidence: Evidence, threshold: float) -> Answer:
    """What was pasted speaks only when the user's own words say too little."""
    reading, confidences = evidence.reading, evidence.confidences
    believed = [
        each
        for each in reading.matches.candidates
        if confidences.get(each.intent, 1) >= _DOUBTED
        or not evidence.intents[each.intent].unlike
        or reading.matches.has_keyword(each.intent)
    ]
    own = by_examples(reading.matches._replace(candidates=believed), confidences, threshold)
    in_paste = reading.in_paste
    if in_paste is None or not in_paste.candidates or reading.matches.has_keyword(own.intent):
        return own
    if own.engine == "examples" or (own.intent and not in_paste.sure):
        return own
    pasted = by_rules(in_paste)
    return pasted._replace(confidence=min(pasted.confidence, SURE - 0.01), from_paste=True)


def _by_covering_intent(
    evidence: Evidence, answer: Answer, threshold: float, topic: Topic | None
) -> Answer | None:
    """In talk about code, "file" or "click" is no request about files or for a browser."""
    confidences, reading = evidence.confidences, evidence.reading
    covering = [name for name in confidences if answer.intent in evidence.intents[name].covers]
    wide = max(covering, key=confidences.__getitem__, default=None)
    if wide is None or answer.intent is None or wide in reading.matches.excluded:
        return None
    own = answer.confidence if answer.follow_up else confidences.get(answer.intent, inf)
    if reading.matches.has_keyword(answer.intent):
        own += min(1, _SHORT / (1 + estimate_tokens(reading.message.request)))
    within = topic if topic and topic.intent == wide else None
    if own >= (_TO_CHANGE_TOPIC if within else _TO_OPEN) * confidences[wide]:
        return None
    if confidences[wide] >= threshold:
        return answer.overruled(wide, round(confidences[wide], 3), "examples")
    return answer.following(wide, 0.5, within.engine) if within else None
