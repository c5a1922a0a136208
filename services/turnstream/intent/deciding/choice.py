"""Choosing among a correction, the rules, the examples, a paste and the earlier turns. Pure."""

from collections.abc import Mapping
from typing import NamedTuple

from turnstream.intent.asking.prompt import Verdict
from turnstream.intent.deciding.answer import Answer, by_examples, by_rules
from turnstream.intent.deciding.context import Topic, continuing
from turnstream.intent.local import Reading
from turnstream.intent.matching.rules import SURE

# A thank-you has an intent only if the examples have one for thanks, which shows in this lead.
CLOSING_LEAD = 0.2
# Beside a paste, a request that leads by less is vague: "what does this mean?"
_PLAIN_LEAD = 0.1
_KEYWORD_LEAD = 0.25
_HINT_SUPPORT = 0.2
_MOST_FROM_PASTE = SURE - 0.01


class Evidence(NamedTuple):
    """All that is known of one message by itself."""

    reading: Reading
    confidences: Mapping[str, float] = {}
    with_paste: Mapping[str, float] = {}
    """The examples' confidences for the request together with what was pasted."""
    correction: Verdict | None = None


def decide(evidence: Evidence, threshold: float, topic: Topic | None = None) -> Answer:
    reading = evidence.reading
    if reading.matches.sure:
        answer = by_rules(reading.matches)
    else:
        needed = threshold + CLOSING_LEAD * reading.closing
        own = by_examples(reading.matches, evidence.confidences, needed)
        answer = _from_paste(evidence, own, threshold) or own
        if topic and topic.intent != answer.intent and not reading.closing:
            confidence = _continuing(evidence, own, threshold, topic)
            if confidence is not None:
                carried = answer.overruled(topic.intent, confidence, topic.engine)
                answer = carried._replace(follow_up=True, instead_of=None)
    return answer.overruled(*evidence.correction, "correction") if evidence.correction else answer


def by_llm(verdict: Verdict, local: Answer, topic: Topic | None) -> Answer:
    """The earlier turns decided if it names the topic, which the message alone did not give."""
    continues = topic is not None and verdict.intent == topic.intent
    plain_to_see = local.intent == verdict.intent and not local.follow_up
    return local.overruled(*verdict, "llm")._replace(follow_up=continues and not plain_to_see)


def _has_keyword(reading: Reading, intent: str | None) -> bool:
    hits = reading.matches.hits.items()
    return any(
        rule.intent == intent and rule.kind != "hint" and not note for rule, (_, note) in hits
    )


def _from_paste(evidence: Evidence, own: Answer, threshold: float) -> Answer | None:
    """What was pasted speaks only when the user's own words say too little."""
    in_paste = evidence.reading.in_paste
    plain = own.engine == "examples" and own.confidence >= threshold + _PLAIN_LEAD
    if in_paste is None or plain or _has_keyword(evidence.reading, own.intent):
        return None
    answer = (
        by_rules(in_paste)
        if in_paste.sure
        else by_examples(in_paste, evidence.with_paste, threshold)
    )
    if answer.intent is None or (own.engine == "examples" and not in_paste.sure):
        return None
    return answer._replace(confidence=min(answer.confidence, _MOST_FROM_PASTE), from_paste=True)


def _continuing(evidence: Evidence, own: Answer, threshold: float, topic: Topic) -> float | None:
    reading = evidence.reading
    if topic.intent in reading.matches.excluded:
        return None
    support = evidence.confidences.get(topic.intent, 0.0)
    if any(each.intent == topic.intent for each in reading.matches.candidates):
        support += _HINT_SUPPORT
    lead = 0.0
    if own.intent != topic.intent:
        lead = own.confidence - threshold if own.engine == "examples" else 0.0
        if _has_keyword(reading, own.intent) and not _has_keyword(reading, topic.intent):
            lead = max(lead, _KEYWORD_LEAD)
    return continuing(topic, reading.request, support, lead)
