"""An engine's answer, from what the rules matched or from the examples' confidences."""

from collections.abc import Mapping
from heapq import nlargest
from typing import NamedTuple

from turnstream.contract.intent import Candidate, Engine
from turnstream.intent.matching.rules import Matches

RUNNERS_UP = 3
_RULES_SAY = 0.5  # how much an unsure rule's confidence counts when the examples choose


class Answer(NamedTuple):
    intent: str | None
    confidence: float
    engine: Engine
    others: tuple[Candidate, ...]
    follow_up: bool = False
    from_paste: bool = False
    instead_of: Candidate | None = None
    """The local answer that the LLM or a correction overruled."""

    def overruled(self, intent: str | None, confidence: float, engine: Engine) -> "Answer":
        """Another engine's choice, with this one's candidates as the runners-up."""
        own = () if self.intent is None else (Candidate(self.intent, self.confidence),)
        others = tuple(each for each in (*own, *self.others) if each.intent != intent)
        differs = intent != self.intent and engine in ("llm", "correction")
        instead_of = next(iter(own), None) if differs else None
        return Answer(intent, confidence, engine, others, instead_of=instead_of)

    def following(self, topic: str, confidence: float, engine: Engine) -> "Answer":
        return self.overruled(topic, confidence, engine)._replace(follow_up=True, instead_of=None)


def by_rules(matches: Matches) -> Answer:
    if not matches.candidates:
        return Answer(None, 0.0, "rules", ())
    best, *others = matches.candidates
    return Answer(best.intent, best.confidence, "rules", tuple(others))


def by_examples(matches: Matches, confidences: Mapping[str, float], threshold: float) -> Answer:
    """The classifier's choice; under the threshold it abstains, and the rules' answer stands."""
    ruled = by_rules(matches)
    support = {each.intent: _RULES_SAY * each.confidence for each in matches.candidates}
    ranked = nlargest(
        1 + RUNNERS_UP,
        (name for name in confidences if name not in matches.excluded),
        key=lambda name: confidences[name] + support.get(name, 0.0),
    )
    if not ranked or confidences[ranked[0]] < threshold:
        return ruled
    answer = ruled.overruled(ranked[0], round(confidences[ranked[0]], 3), "examples")
    close = [
        Candidate(name, round(confidences[name], 3))
        for name in ranked[1:]
        if name not in support and confidences[name] >= threshold
    ]
    return answer._replace(others=(*answer.others, *close))
