"""Names and sentences, as both the search and the load read them."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import lru_cache

from turnstream.message.text import CJK, estimate_tokens, fold_text, simplified

LONGEST_NAME = 1024

_SEPARATORS = re.compile(r"[\s\-_./\\:,;!?`'\"*“”‘’「」《》。、·–—()\[\]]+")
_CODE_SPAN = r"`[^`\n]{1,400}`"
_SENTENCE_END = re.compile(
    rf"(?P<code>{_CODE_SPAN})"
    r"|(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)(?<!\betc)(?<!\b\d)(?<![\s.])[.!?][*\"”)]{0,2}(?=\s)"
    r"|[。！？][*”」）]{0,2}"
)
_UNBREAKABLE = re.compile(rf"{_CODE_SPAN}|[{CJK}]|[^\s`{CJK}]+|`")


@lru_cache(maxsize=4096)
def plain_name(name: str) -> str:
    """The same for `pdf-tools`, `PDF Tools`, `pdf_tools` and `pdfTools`."""
    return _SEPARATORS.sub("", simplified(fold_text(name)))


def sentences(text: str) -> Iterator[str]:
    """Each on one line. A full stop inside inline code, a path or a version ends none."""
    start = 0
    for end in _SENTENCE_END.finditer(text):
        if not end["code"]:
            yield " ".join(text[start : end.end()].split())
            start = end.end()
    if rest := " ".join(text[start:].split()):
        yield rest


def clip(text: str, tokens: int) -> str:
    """One line of at most `tokens`, cut between words and never inside inline code."""
    line = " ".join(text[: tokens * 16].split())
    if estimate_tokens(line) <= tokens:
        return line
    end = bisect_left(range(4 * tokens), tokens, key=lambda size: estimate_tokens(line[:size])) - 1
    cut = next(piece.start() for piece in _UNBREAKABLE.finditer(line) if piece.end() > end)
    return line[:cut].rstrip(" ,;:，；：、") + "…"
