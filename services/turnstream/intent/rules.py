"""The rule engine: every keyword in one automaton, every pattern in one linear-time set."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import re2
from ahocorasick_rs import AhoCorasick

from turnstream.contract.errors import InvalidInput
from turnstream.contract.intent import Candidate, Intent
from turnstream.text import CJK, fold_text

# What one keyword earns unopposed is above this; hints alone, or a close contest, are below.
SURE = 0.7

_PATTERN_WEIGHT = 2.0
_HINT_WEIGHT = 0.2
_HINTS_CAP = 0.6
_NESTED_SHARE = 0.2  # for "file" found only inside another keyword, such as "log file"
_PRIOR = 0.5

# A pattern costs its size times the text's length at worst, so both are bounded.
_PATTERN_WINDOW = 4096
_MAX_PATTERN_SIZE = 20_000

# Thai, Lao, Myanmar and Khmer are written without spaces too.
_UNSPACED = CJK + "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"
_INSIDE_WORD = re.compile(rf"(?<=[^\W{_UNSPACED}])[^\W{_UNSPACED}]")
_UNSPACED_CHARACTER = re.compile(f"[{_UNSPACED}]")
_NON_ASCII = re.compile(r"[^\x00-\x7f]")


class _Rule(NamedTuple):
    id: str
    intent: str
    kind: str
    weight: float


class Matches(NamedTuple):
    """What the rules found in a text: intents best first, and the intents ruled out."""

    candidates: list[Candidate]
    rule_ids: list[str]
    excluded: set[str]

    @property
    def sure(self) -> bool:
        return bool(self.candidates) and self.candidates[0].confidence >= SURE


class Rules:
    def __init__(self, intents: Mapping[str, Intent]) -> None:
        self._order = {name: position for position, name in enumerate(intents)}
        by_phrase = _rules_by_phrase(intents)
        self._phrases = AhoCorasick(list(by_phrase))
        self._phrase_rules = list(by_phrase.values())
        self._patterns, self._pattern_rules = _compile_patterns(intents)

    def match(self, text: str) -> Matches:
        folded = _fold(text)
        scores: dict[str, float] = defaultdict(float)
        hinted: dict[str, float] = defaultdict(float)
        excluded = set()
        rule_ids = []
        for rule, share in self._matching_rules(folded):
            rule_ids.append(rule.id)
            if rule.kind == "exclude":
                excluded.add(rule.intent)
            else:
                (hinted if rule.kind == "hints" else scores)[rule.intent] += rule.weight * share
        for name, weight in hinted.items():
            scores[name] += _HINTS_CAP * weight / (_HINTS_CAP + weight)
        for name in excluded:
            scores.pop(name, None)
        return Matches(self._rank(scores), rule_ids, excluded)

    def _matching_rules(self, folded: str) -> Iterator[tuple[_Rule, float]]:
        for phrase, share in self._phrases_in(" ".join(folded.split())).items():
            for rule in self._phrase_rules[phrase]:
                yield rule, share
        if self._pattern_rules:
            if len(folded) > 2 * _PATTERN_WINDOW:
                folded = f"{folded[:_PATTERN_WINDOW]}\n{folded[-_PATTERN_WINDOW:]}"
            for index in sorted(self._patterns.Match(folded) or ()):
                yield self._pattern_rules[index], 1.0

    def _phrases_in(self, text: str) -> dict[int, float]:
        """Each phrase that occurs, with the share of its weight that it earns."""
        spans = [
            (start, -end, phrase)
            for phrase, start, end in self._phrases.find_matches_as_indexes(text, overlapping=True)
            if not (_INSIDE_WORD.match(text, start) or _INSIDE_WORD.match(text, end))
        ]
        shares: dict[int, float] = {}
        covered_to = 0
        for _, negated_end, phrase in sorted(spans):
            if -negated_end <= covered_to:
                shares.setdefault(phrase, _NESTED_SHARE)
                continue
            shares[phrase] = 1.0
            if any(rule.kind == "keywords" for rule in self._phrase_rules[phrase]):
                covered_to = -negated_end
        return shares

    def _rank(self, scores: Mapping[str, float]) -> list[Candidate]:
        """Confidence is an intent's smoothed share against its strongest rival; a tie is 0.5."""
        names = sorted(scores, key=lambda name: (-scores[name], self._order[name]))
        candidates = []
        for place, name in enumerate(names):
            rival = scores[names[0 if place else 1]] if len(names) > 1 else 0.0
            share = (scores[name] + _PRIOR) / (scores[name] + rival + 2 * _PRIOR)
            candidates.append(Candidate(name, round(share, 3)))
        return candidates


def _fold(text: str) -> str:
    return fold_text(text).replace("’", "'").strip()


def _rules_by_phrase(intents: Mapping[str, Intent]) -> dict[str, list[_Rule]]:
    by_phrase: dict[str, list[_Rule]] = defaultdict(list)
    for name, intent in intents.items():
        kinds = {"keywords": intent.keywords, "hints": intent.hints, "exclude": intent.exclude}
        for kind, phrases in kinds.items():
            # Reversed, so that of two spellings of one phrase the first gives the id.
            unique = {
                " ".join(_fold(phrase).split()): index
                for index, phrase in reversed(list(enumerate(phrases)))
            }
            for phrase, index in unique.items():
                if not phrase:
                    raise InvalidInput(f"intents.{name}.{kind}[{index}] is blank; remove it")
                weight = _specificity(phrase) * (_HINT_WEIGHT if kind == "hints" else 1.0)
                by_phrase[phrase].append(_Rule(f"{name}.{kind}[{index}]", name, kind, weight))
    return by_phrase


def _specificity(phrase: str) -> float:
    """1 for a word, up to 2 for a longer phrase. Two Chinese characters make a word."""
    spaced, characters = _UNSPACED_CHARACTER.subn(" ", phrase)
    words = len(spaced.split()) + characters / 2
    return min(2.0, max(1.0, (1 + words) / 2))


def _compile_patterns(intents: Mapping[str, Intent]) -> tuple[re2.Set, list[_Rule]]:
    options = re2.Options()
    options.case_sensitive = False
    options.log_errors = False
    patterns = re2.Set.SearchSet(options)
    rules = []
    for name, intent in intents.items():
        for index, pattern in enumerate(intent.patterns):
            rule = _Rule(f"{name}.patterns[{index}]", name, "patterns", _PATTERN_WEIGHT)
            patterns.Add(_checked_pattern(pattern, f"intents.{rule.id}", options))
            rules.append(rule)
    try:
        patterns.Compile()
    except re2.error:
        raise InvalidInput("the patterns together are too large; turn some into keywords") from None
    return patterns, rules


def _checked_pattern(pattern: str, where: str, options: re2.Options) -> str:
    if not pattern.strip():
        raise InvalidInput(f"{where} is blank; remove it")
    if "\b" in pattern:
        raise InvalidInput(f"{where}: in double quotes \\b is a backspace; use single quotes")
    # Texts are folded, so a full-width "？" in a pattern has to become a literal "?".
    folded = _NON_ASCII.sub(lambda found: re.escape(_fold(found[0]) or " "), pattern)
    try:
        size = re2.compile(folded, options).programsize
    except re2.error as error:
        cause = error.args[0].decode(errors="replace")
        raise InvalidInput(
            f"{where} is no valid pattern ({cause}); patterns are RE2, "
            "which has no look-around or back-references"
        ) from None
    if size > _MAX_PATTERN_SIZE:
        raise InvalidInput(f"{where} is too large; lower its repeat counts")
    return folded
