"""One version of the intents, compiled. It reads a message, and writes the record."""

import asyncio
import re
from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

from turnstream.contract.intent import FiredRule, Intent, IntentRouted, LlmSkipped
from turnstream.intent.asking.prompt import instructions
from turnstream.intent.deciding.answer import RUNNERS_UP, Answer
from turnstream.intent.matching.rules import Hits, IsWord, Matches, Rules
from turnstream.message import Message, read_message, without_references

_RULE_IDS = 20
_LONG_TEXT = 2000
_WEAK_SHARE = 0.1
# Of a longer request, the middle is left out, and is then read as a paste is.
_LONGEST_REQUEST = 8000
_NAMES_AN_ADDRESS = re.compile(r"/|\w\\?\.\w|\\\\|http")


class Reading(NamedTuple):
    """What the rules make of a message."""

    message: Message
    matches: Matches
    in_paste: Matches | None
    """What the whole message matches, for when the request alone says too little."""


class Rulebook:
    def __init__(self, intents: Mapping[str, Intent], version: str) -> None:
        self.intents = intents
        self.version = version
        self.rules = Rules(intents)
        self.covered = {name for intent in intents.values() for name in intent.covers}

    @cached_property
    def instructions(self) -> str:
        return instructions(self.intents)

    async def read(self, text: str, is_word: IsWord | None = None) -> Reading:
        """In place, as a thread costs more than the rules do, unless the text is long."""
        if len(text) > _LONG_TEXT:
            return await asyncio.to_thread(self.read_now, text, is_word)
        return self.read_now(text, is_word)

    def read_now(self, text: str, is_word: IsWord | None = None) -> Reading:
        message = read_message(text)
        hits, in_paste = self.rules.hits(message.request, is_word), None
        if message.pasted or message.only_pasted or len(text) > _LONGEST_REQUEST:
            unaddressed = self.rules.hits(without_references(text), is_word)
            in_paste = self.rules.weigh(_as_weak(unaddressed, hits))
        if message.references and not message.pasted:
            hits = _with_addresses(hits, self.rules.hits(text, is_word))
        return Reading(message, self.rules.weigh(hits), in_paste)

    def is_aside(self, answer: Answer, reading: Reading) -> bool:
        return reading.message.closing or bool(
            answer.intent and not self.intents[answer.intent].follow_ups
        )

    def record(
        self,
        answer: Answer,
        reading: Reading,
        *,
        path: str,
        llm_skipped: LlmSkipped | None,
        seconds: float,
        degraded: bool = False,
    ) -> IntentRouted:
        intent = None if answer.intent is None else self.intents[answer.intent]
        return IntentRouted(
            intent=answer.intent,
            confidence=answer.confidence,
            engine=answer.engine,
            llm_skipped=llm_skipped,
            runners_up=answer.others[:RUNNERS_UP],
            rules=tuple(_deciding(answer, reading).rule_ids[:_RULE_IDS]),
            capabilities=intent.capabilities if intent else (),
            path=path,
            latency_ms=round(seconds * 1000, 3),
            intents_version=self.version,
            follow_up=answer.follow_up,
            aside=self.is_aside(answer, reading),
            degraded=degraded,
            overruled=answer.instead_of,
        )


def fired_rules(answer: Answer, reading: Reading) -> tuple[FiredRule, ...]:
    hits = list(_deciding(answer, reading).hits.items())[:_RULE_IDS]
    return tuple(
        FiredRule(rule.id, rule.intent, rule.kind, rule.source, note) for rule, (_, note) in hits
    )


def _deciding(answer: Answer, reading: Reading) -> Matches:
    return reading.in_paste if answer.from_paste and reading.in_paste else reading.matches


def _as_weak(whole: Hits, own: Hits) -> Hits:
    """A paste neither rules an intent out nor undoes the request's own negations."""
    found: Hits = {
        rule: (share, "weak") for rule, (share, _) in whole.items() if rule.kind != "exclude"
    }
    return found | own


def _with_addresses(own: Hits, whole: Hits) -> Hits:
    """Words in a URL or a path only break ties, unless the rule itself spells out an address."""
    named = {rule.intent for rule, (share, _) in own.items() if share}
    hits = dict(own)
    for rule, (share, note) in whole.items():
        if _NAMES_AN_ADDRESS.search(rule.source):
            hits.setdefault(rule, (share, note))
        elif rule.kind == "keyword":
            hits.setdefault(rule, (share * _WEAK_SHARE * (rule.intent in named), "weak"))
    return hits
