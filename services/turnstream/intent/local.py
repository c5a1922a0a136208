"""The answer that needs no LLM: the rules, and the examples where the rules are not sure."""

import asyncio
from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

from turnstream.contract.intent import Candidate, Engine, Intent, IntentRouted, LlmSkipped
from turnstream.intent.prompt import instructions
from turnstream.intent.rules import Matches, Rules

_RUNNERS_UP = 3
_RULE_IDS = 20
_LONG_TEXT = 4096
_RULES_SAY = 0.5  # how much an unsure rule's confidence counts when the examples choose


class Answer(NamedTuple):
    intent: str | None
    confidence: float
    engine: Engine
    others: tuple[Candidate, ...]

    def overruled(self, intent: str | None, confidence: float, engine: Engine) -> "Answer":
        """Another engine's choice, with this one's candidates as the runners-up."""
        own = () if self.intent is None else (Candidate(self.intent, self.confidence),)
        others = tuple(each for each in (*own, *self.others) if each.intent != intent)
        return Answer(intent, confidence, engine, others)


class Rulebook:
    """One version of the intents, compiled."""

    def __init__(self, intents: Mapping[str, Intent], version: str) -> None:
        self.intents = intents
        self.version = version
        self.rules = Rules(intents)

    @cached_property
    def instructions(self) -> str:
        return instructions(self.intents)

    async def match(self, text: str) -> Matches:
        """In place, as a thread costs more than the rules do, unless the text is long."""
        if len(text) > _LONG_TEXT:
            return await asyncio.to_thread(self.rules.match, text)
        return self.rules.match(text)

    def record(
        self,
        answer: Answer,
        matches: Matches,
        *,
        path: str,
        llm_skipped: LlmSkipped | None,
        seconds: float,
    ) -> IntentRouted:
        return IntentRouted(
            intent=answer.intent,
            confidence=answer.confidence,
            engine=answer.engine,
            llm_skipped=llm_skipped,
            runners_up=answer.others[:_RUNNERS_UP],
            rules=tuple(matches.rule_ids[:_RULE_IDS]),
            capabilities=() if answer.intent is None else self.intents[answer.intent].capabilities,
            path=path,
            latency_ms=round(seconds * 1000, 3),
            intents_version=self.version,
        )


def by_rules(matches: Matches) -> Answer:
    if not matches.candidates:
        return Answer(None, 0.0, "rules", ())
    best, *others = matches.candidates
    return Answer(best.intent, best.confidence, "rules", tuple(others))


def by_examples(matches: Matches, confidences: Mapping[str, float], threshold: float) -> Answer:
    """The classifier's choice; under the threshold it abstains, and the rules' answer stands."""
    ruled = by_rules(matches)
    support = {each.intent: _RULES_SAY * each.confidence for each in matches.candidates}
    ranked = sorted(
        (name for name in confidences if name not in matches.excluded),
        key=lambda name: -confidences[name] - support.get(name, 0.0),
    )
    if not ranked or confidences[ranked[0]] < threshold:
        return ruled
    answer = ruled.overruled(ranked[0], round(confidences[ranked[0]], 3), "examples")
    close = [
        Candidate(name, round(confidences[name], 3))
        for name in ranked[1 : 1 + _RUNNERS_UP]
        if name not in support and confidences[name] >= threshold
    ]
    return answer._replace(others=(*answer.others, *close))
