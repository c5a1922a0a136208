"""The mechanical brief: a skill's heading tree and first sentences, in the skill's own words."""

from collections.abc import Iterator
from itertools import chain

from turnstream.message.text import estimate_tokens
from turnstream.skills.loading.outline import Outline, Section
from turnstream.skills.prose import clip, sentences

_TITLE_TOKENS = 40
_SENTENCE_TOKENS = 70
_OMISSION = "({} more sections are not shown.)"


def mechanical_brief(outline: Outline, least: int, most: int) -> str:
    """Between `least` and `most` tokens, unless the skill has too little prose to reach `least`.

    Room goes first to headings, then to first sentences, the shallowest of each first.
    """
    sections = outline.sections
    by_depth = sorted(range(len(sections)), key=lambda place: sections[place].depth)
    room = most - _cost(_OMISSION.format(len(sections)))
    lines: dict[int, list[str]] = {}
    for place in by_depth:
        heading = _heading(sections[place])
        if _cost(heading) > room:
            break
        lines[place] = [heading]
        room -= _cost(heading)

    unread = {place: _sentences(outline, sections[place]) for place in lines}
    first_round = True
    while unread:
        for place in list(unread):
            if not first_round and estimate_tokens(_joined(lines)) >= least:
                unread.clear()
                break
            sentence = next(unread[place], None)
            if sentence is None or _cost(sentence) > room:
                del unread[place]
            else:
                lines[place].append(sentence)
                room -= _cost(sentence)
        first_round = False

    omitted = len(sections) - len(lines)
    return _joined(lines) + (f"\n{_OMISSION.format(omitted)}" if omitted else "")


def _heading(section: Section) -> str:
    return f"{'#' * section.depth} {clip(section.title, _TITLE_TOKENS)}".strip()


def _sentences(outline: Outline, section: Section) -> Iterator[str]:
    every = chain.from_iterable(map(sentences, outline.prose(section)))
    return (clip(sentence, _SENTENCE_TOKENS) for sentence in every)


def _joined(lines: dict[int, list[str]]) -> str:
    return "\n".join(line for place in sorted(lines) for line in lines[place] if line)


def _cost(line: str) -> int:
    return estimate_tokens(line + "\n")
