"""Cutting prose into sentences, in any script."""

import re

# Marks that end a sentence with no space after them: CJK, Arabic, Indic, Ethiopic, Burmese, Khmer.
_STOPS = "。！？｡؟۔।॥።፧။។"
_CLOSERS = "\"'”’」』）)"
_SENTENCE = re.compile(
    rf"""
    (?:
        [^\n.!?{_STOPS}]++
      | \.(?<=e\.g\.|i\.e\.|\ vs\.|\ Mr\.|\ Ms\.|\ Dr\.)
      | [.!?]++(?=[A-Za-z0-9_/,=])   # inside a name or a number
    )*+   # may be empty, so that a run of marks is passed once, not once for each mark
    [.!?{_STOPS}]*+[{_CLOSERS}]*+
    """,
    re.VERBOSE,
)
_MEANINGFUL = re.compile(r"[^\W\d_]|[\u2600-\u27bf\U0001f300-\U0001faff]")  # a letter or an emoji

# In UTF-8 bytes, which follow tokens far better than characters do: about 50 tokens.
_LONGEST = 200
_BREAKS = [mark.encode() for mark in ("；", "; ", "，", ", ", "、", " ")]


def sentences(prose: str) -> list[str]:
    """Each distinct sentence, in order. One too long to score is cut between its clauses."""
    distinct = dict.fromkeys(map(str.strip, _SENTENCE.findall(prose)))
    parts = dict.fromkeys(part for sentence in distinct for part in _parts(sentence))
    return list(filter(_MEANINGFUL.search, parts))


def _parts(sentence: str) -> list[str]:
    data = sentence.encode(errors="replace")
    parts, start = [], 0
    while len(data) - start > _LONGEST:
        end = _break_before(data, start + _LONGEST)
        parts.append(data[start:end].decode().strip())
        start = end
    return [*parts, data[start:].decode().strip()]


def _break_before(data: bytes, limit: int) -> int:
    for mark in _BREAKS:
        if (found := data.rfind(mark, limit - _LONGEST // 2, limit)) >= 0:
            return found + len(mark)
    while data[limit] & 0xC0 == 0x80:  # never inside a character
        limit -= 1
    return limit
