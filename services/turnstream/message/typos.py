"""Mending a word that is one slip of the fingers away from a known one."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable

_SHORTEST, _LONGEST = 4, 24
WORD = re.compile(rf"(?<![a-z'’])[a-z]{{{_SHORTEST},{_LONGEST}}}(?![a-z'’])", re.IGNORECASE)
_ROWS = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
_KEYS = {
    key: (row, column + row / 2)
    for row, keys in enumerate(_ROWS)
    for column, key in enumerate(keys)
}
_SOUND_ALIKE = ("aeiouy", "csz", "ck")


class Speller:
    """Two words one edit apart share a form with one letter left out, so those are indexed."""

    def __init__(self, words: Iterable[str]) -> None:
        self._known = dict.fromkeys(words)
        self._by_form: dict[str, list[str]] = defaultdict(list)
        for word in self._known:
            for form in _forms(word):
                self._by_form[form].append(word)

    def mend(self, text: str, is_typo: Callable[[str, str], bool]) -> str:
        """`is_typo(typed, known)` judges each unknown word that is one edit from a known one."""

        def mended(found: re.Match[str]) -> str:
            typed = found[0].lower()
            if typed in self._known:
                return found[0]
            near = (word for form in _forms(typed) for word in self._by_form.get(form, ()))
            return next((w for w in near if _one_edit(typed, w) and is_typo(typed, w)), found[0])

        return WORD.sub(mended, text)


def is_likely_slip(typed: str, word: str) -> bool:
    """With no dictionary at hand, only the edits that seldom make another real word are trusted."""
    wrong, right = _difference(typed, word)
    place = _shared(typed, word)
    if len(wrong) == len(right) == 2:
        return len(word) > 4 or place == 1
    if len(word) < 5 or place == 0:
        return False
    if not wrong:  # A word that lacks its last letter is often a real one: "time" and "timer".
        return place < len(word) - 1 and (len(word) > 5 or right in "aeiou")
    if not right:
        beside = typed[place - 1] + typed[place + 1 : place + 2]
        plural = wrong == "s" and place == len(word)
        return (
            plural or wrong in beside or (len(word) > 5 and any(_close(wrong, k) for k in beside))
        )
    return len(word) > 5 and _close(wrong, right)


def _forms(word: str) -> list[str]:
    return [word, *(word[:place] + word[place + 1 :] for place in range(len(word)))]


def _shared(one: str, other: str) -> int:
    """The length of the start that they share."""
    differing = (n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differing, min(len(one), len(other)))


def _difference(typed: str, word: str) -> tuple[str, str]:
    """What is left of each, without the start and the end that they share."""
    start = _shared(typed, word)
    typed, word = typed[start:], word[start:]
    end = _shared(typed[::-1], word[::-1])
    return typed[: len(typed) - end], word[: len(word) - end]


def _one_edit(typed: str, word: str) -> bool:
    wrong, right = _difference(typed, word)
    return max(len(wrong), len(right)) == 1 or (len(wrong) == 2 and wrong == right[::-1])


def _close(one: str, other: str) -> bool:
    if one not in _KEYS or other not in _KEYS:
        return False
    (row, column), (other_row, other_column) = _KEYS[one], _KEYS[other]
    neighbours = abs(row - other_row) <= 1 and abs(column - other_column) <= 1
    return neighbours or any(one in group and other in group for group in _SOUND_ALIKE)
