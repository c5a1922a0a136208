"""Turning the intents' keywords, hints, exclusions and patterns into rules, or refusing them."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import re2

from turnstream.contract.errors import InvalidInput
from turnstream.contract.intent import Intent, RuleKind
from turnstream.message.text import CJK, fold_text, mainland_wording, simplified

# Thai, Lao, Myanmar and Khmer are written without spaces too.
UNSPACED = CJK + "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"

_PATTERN_WEIGHT = 2.0
_HINT_WEIGHT = 0.2
_MAX_PATTERN_SIZE = 20_000
_PHRASE_KEYS: dict[str, RuleKind] = {"keywords": "keyword", "hints": "hint", "exclude": "exclude"}
_UNSPACED_CHARACTER = re.compile(f"[{UNSPACED}]")
_NON_ASCII = re.compile(r"[^\x00-\x7f]")


@dataclass(frozen=True, eq=False, slots=True)  # It is a key, and hashing by identity is fastest.
class Rule:
    id: str
    intent: str
    kind: RuleKind
    weight: float
    source: str
    """The phrase or pattern, as its author wrote it."""


def spellings(text: str) -> list[str]:
    """Folded and Simplified. A Traditional text may have a second, in the mainland's terms."""
    if text.isascii():
        return [text.lower().strip()]
    folded = fold_text(text).replace("’", "'").strip()
    plain = simplified(folded)
    return [plain] if plain == folded else list(dict.fromkeys([plain, mainland_wording(folded)]))


def rules_by_phrase(intents: Mapping[str, Intent]) -> dict[str, list[Rule]]:
    by_phrase: dict[str, list[Rule]] = defaultdict(list)
    for name, intent in intents.items():
        for key, kind in _PHRASE_KEYS.items():
            sources = getattr(intent, key)
            # Reversed, so that of two spellings of one phrase the first gives the id.
            unique = {
                " ".join(spelling.split()): index
                for index, source in reversed(list(enumerate(sources)))
                for spelling in spellings(source)
            }
            for phrase, index in unique.items():
                if not phrase:
                    raise InvalidInput(f"intents.{name}.{key}[{index}] is blank; remove it")
                weight = _specificity(phrase) * (_HINT_WEIGHT if kind == "hint" else 1.0)
                rule = Rule(f"{name}.{key}[{index}]", name, kind, weight, sources[index])
                by_phrase[phrase].append(rule)
    return by_phrase


def _specificity(phrase: str) -> float:
    """1 for a word, up to 2 for a longer phrase. Two Chinese characters make a word."""
    spaced, characters = _UNSPACED_CHARACTER.subn(" ", phrase)
    words = len(spaced.split()) + characters / 2
    return min(2.0, max(1.0, (1 + words) / 2))


def compile_patterns(intents: Mapping[str, Intent]) -> tuple[re2.Set, list[Rule]]:
    options = re2.Options()
    options.case_sensitive = False
    options.log_errors = False
    patterns = re2.Set.SearchSet(options)
    rules = []
    for name, intent in intents.items():
        for index, pattern in enumerate(intent.patterns):
            rule = Rule(f"{name}.patterns[{index}]", name, "pattern", _PATTERN_WEIGHT, pattern)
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
    folded = _NON_ASCII.sub(lambda found: re.escape(spellings(found[0])[0] or " "), pattern)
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
