"""The rule engine: every keyword in one automaton, every pattern in one linear-time set."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import NamedTuple

from ahocorasick_rs import AhoCorasick

from turnstream.contract.intent import Candidate, Intent, RuleNote
from turnstream.intent.matching.compiling import (
    UNSPACED,
    Rule,
    compile_patterns,
    rules_by_phrase,
    spellings,
)
from turnstream.message.negation import blanked, may_refuse, refused_spans
from turnstream.message.typos import WORD, Speller, is_likely_slip

# What one keyword earns unopposed is above this; hints alone, or a close contest, are below.
SURE = 0.7

_HINTS_CAP = 0.6
_NESTED_SHARE = 0.2  # for "file" found only inside another keyword, such as "log file"
_TYPO_SHARE = 0.5  # so that one mended word answers, but is not sure
_REFUSED_SHARE = 0.55
_PRIOR = 0.5

# A pattern costs its size times the text's length at worst, so both are bounded.
_PATTERN_WINDOW = 4096
_LONGEST_READ_CLOSELY = 2 * _PATTERN_WINDOW  # for negation
_LONGEST_MENDED = 512
# One edit of a word this long is seldom another word, whatever the edit.
_LONG_WORD = 8
_INSIDE_WORD = re.compile(rf"(?<=[^\W{UNSPACED}])[^\W{UNSPACED}]")

IsWord = Callable[[str], bool]
Hits = dict[Rule, tuple[float, RuleNote | None]]
"""Each rule that matched, the share of its weight that it earns, and why that is not all."""


class Matches(NamedTuple):
    """What the rules found in a text: intents best first, those ruled out and those refused."""

    candidates: list[Candidate]
    hits: Hits
    excluded: set[str]
    refused: set[str]

    @property
    def sure(self) -> bool:
        return bool(self.candidates) and self.candidates[0].confidence >= SURE

    def has_keyword(self, intent: str | None) -> bool:
        """Or a pattern, as it stands in the user's own words."""
        return any(
            rule.intent == intent and rule.kind != "hint" and not note
            for rule, (_, note) in self.hits.items()
        )

    def share_of(self, intent: str) -> float:
        """How much other evidence for it counts. A refusal may have been misread."""
        return _REFUSED_SHARE if intent in self.refused else 1.0

    @property
    def rule_ids(self) -> list[str]:
        return [rule.id for rule, (share, _) in self.hits.items() if share]


class Rules:
    def __init__(self, intents: Mapping[str, Intent]) -> None:
        self._intents = intents
        self._order = {name: position for position, name in enumerate(intents)}
        self._by_phrase = rules_by_phrase(intents)
        self._phrases = AhoCorasick(list(self._by_phrase))
        self._phrase_rules = list(self._by_phrase.values())
        self._is_keyword = [any(r.kind == "keyword" for r in each) for each in self._phrase_rules]
        self._patterns, self._pattern_rules = compile_patterns(intents)
        self._speller = Speller(WORD.findall(" ".join(self._by_phrase)))

    def match(self, text: str) -> Matches:
        return self.weigh(self.hits(text))

    def hits(self, text: str, is_word: IsWord | None = None) -> Hits:
        """Typos are mended only in a text where no keyword or pattern matches as it stands.

        `is_word` tells real words, which are no typos, where a vocabulary is at hand.
        """
        first, *others = spellings(text)
        hits = self._hits_in(first)
        for other in others:
            hits = self._hits_in(other) | hits
        for rule in hits:
            if rule.kind != "hint":
                return hits
        return hits | self._hits_once_mended(first, hits, is_word)

    def _hits_once_mended(self, text: str, hits: Hits, is_word: IsWord | None) -> Hits:
        def is_typo(typed: str, word: str) -> bool:
            slip = len(word) >= _LONG_WORD or is_likely_slip(typed, word)
            return (
                slip and typed not in self._words_of_examples and not (is_word and is_word(typed))
            )

        if len(text) > _LONGEST_MENDED or (mended := self._speller.mend(text, is_typo)) == text:
            return {}
        return {
            rule: (share * _TYPO_SHARE, note or "typo")
            for rule, (share, note) in self._hits_in(mended).items()
            if rule not in hits
        }

    def weigh(self, hits: Hits) -> Matches:
        scores: dict[str, float] = defaultdict(float)
        hinted: dict[str, float] = defaultdict(float)
        excluded, refused = set(), set()
        for rule, (share, note) in hits.items():
            if not share:
                if note == "negated" and rule.kind in ("keyword", "pattern"):
                    refused.add(rule.intent)
            elif rule.kind == "exclude":
                excluded.add(rule.intent)
            else:
                (hinted if rule.kind == "hint" else scores)[rule.intent] += rule.weight * share
        for name, weight in hinted.items():
            scores[name] += _HINTS_CAP * weight / (_HINTS_CAP + weight)
        if refused:
            refused -= set(scores) | self._about_refusing
        for name in excluded:
            scores.pop(name, None)
        return Matches(self._rank(scores), hits, excluded, refused)

    def _hits_in(self, folded: str) -> Hits:
        text = " ".join(folded.split())
        spans = [
            (start, -end, phrase)
            for phrase, start, end in self._phrases.find_matches_as_indexes(text, overlapping=True)
            if not (_INSIDE_WORD.match(text, start) or _INSIDE_WORD.match(text, end))
        ]
        refused = refused_spans(text) if len(text) <= _LONGEST_READ_CLOSELY else []
        hits: Hits = {}
        for phrase, share in self._shares(spans, refused).items():
            for rule in self._phrase_rules[phrase]:
                hits[rule] = (share, None if share else "negated")
        if self._pattern_rules:
            matched = self._patterns_in(folded)
            wanted = self._patterns_in(blanked(text, refused)) if matched and refused else matched
            for rule in matched:
                # A pattern that spells out a refusal is looking for one.
                counts = rule in wanted or may_refuse(re.sub(r"\\b|\?", "", rule.source))
                hits[rule] = (1.0, None) if counts else (0.0, "negated")
        return hits

    def _patterns_in(self, text: str) -> list[Rule]:
        if len(text) > 2 * _PATTERN_WINDOW:
            text = f"{text[:_PATTERN_WINDOW]}\n{text[-_PATTERN_WINDOW:]}"
        return [self._pattern_rules[index] for index in sorted(self._patterns.Match(text) or ())]

    def _shares(
        self, spans: list[tuple[int, int, int]], refused: list[tuple[int, int]]
    ) -> dict[int, float]:
        """Each phrase that occurs, with the share of its weight that it earns."""
        shares: dict[int, float] = {}
        covered_to = 0
        for start, minus_end, phrase in sorted(spans):
            if refused and any(first <= start and -minus_end <= last for first, last in refused):
                shares.setdefault(phrase, 0.0)
            elif -minus_end <= covered_to:
                shares[phrase] = shares.get(phrase) or _NESTED_SHARE
            else:
                shares[phrase] = 1.0
                if self._is_keyword[phrase]:
                    covered_to = -minus_end
        return shares

    @cached_property
    def _words_of_examples(self) -> set[str]:
        texts = (text for it in self._intents.values() for text in (it.description, *it.examples))
        return set(WORD.findall(" ".join(texts).lower()))

    @cached_property
    def _about_refusing(self) -> set[str]:
        """Intents such as `cancel_order`, whose own examples refuse their keywords."""
        return {
            name
            for name, intent in self._intents.items()
            for text in (spellings(example)[0] for example in intent.examples)
            if may_refuse(text)
            for rule, (share, _) in self._hits_in(text).items()
            if rule.intent == name and rule.kind == "keyword" and not share
        }

    def _rank(self, scores: Mapping[str, float]) -> list[Candidate]:
        """Confidence is an intent's smoothed share against its strongest rival; a tie is 0.5."""
        names = sorted(scores, key=lambda name: (-scores[name], self._order[name]))
        candidates = []
        for place, name in enumerate(names):
            rival = scores[names[0 if place else 1]] if len(names) > 1 else 0.0
            share = (scores[name] + _PRIOR) / (scores[name] + rival + 2 * _PRIOR)
            candidates.append(Candidate(name, round(share, 3)))
        return candidates
