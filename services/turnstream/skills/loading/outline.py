"""A skill's Markdown as sections.

It is scanned by line and not parsed into a tree, so time is linear however it nests, and memory
goes only to headings. HTML is read as text: skills wrap whole chapters in tags.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

MAX_SECTIONS = 10_000
_TITLE_CHARACTERS = 400
# A brief takes a section's first sentences, so it never needs more of one than this.
_PROSE_LINES, _PARAGRAPH_CHARACTERS = 400, 8000

_LIST_MARK = r"(?:[-*+]|\d{1,9}[.)])[ \t]++"
_FENCE = (
    rf"(?P<lead>[ \t>]*+(?:{_LIST_MARK})?)(?P<fence>`{{3,}}+(?=[^`\n]*+$)|~{{3,}}+)(?P<info>.*)"
)
_LANDMARK = re.compile(
    rf"^(?:{_FENCE}| {{0,3}}(?P<hashes>#{{1,6}})(?P<title>[ \t].*)?| {{0,3}}(?P<rule>=++|-++) *+)$",
    re.MULTILINE,
)
_LINE = re.compile(r"^.*$", re.MULTILINE)
_MARKS = re.compile(rf"(?:[ \t]*+(?:>|{_LIST_MARK}))*+")
_NO_TEXT = re.compile(r"\||#{1,6}(?:\s|$)|[-=*_|: ]*+$")
_NOT_PROSE = re.compile(r"<|\[?!\[|\[[^\]]{1,200}\]:")


@dataclass(slots=True)
class Section:
    # 0 for what comes before the first heading.
    depth: int
    title: str
    # Offsets: its heading, its own text, its first subsection, and the end of its last.
    start: int
    text_start: int
    text_end: int
    end: int


class Outline:
    """Headings past the first `MAX_SECTIONS` are part of the last section's text."""

    def __init__(self, markdown: str) -> None:
        self._text = text = markdown.replace("\r\n", "\n").replace("\r", "\n")
        self.sections = [Section(0, "", 0, 0, len(text), len(text))]
        unfinished: list[tuple[int, Section]] = []
        for level, title, start, end in islice(_headings(text), MAX_SECTIONS):
            while unfinished and unfinished[-1][0] >= level:
                unfinished.pop()[1].end = start
            self.sections[-1].text_end = start
            title = " ".join(title[:_TITLE_CHARACTERS].split())
            section = Section(len(unfinished) + 1, title, start, end, len(text), len(text))
            self.sections.append(section)
            unfinished.append((level, section))

    def text(self, section: Section) -> str:
        return self._text[section.start : section.end].rstrip()

    def prose(self, section: Section) -> Iterator[str]:
        """Its first paragraphs and list items: no code block, table or subsection."""
        lines = _LINE.finditer(self._text, section.text_start, section.text_end)
        opening = (line[0][:_PARAGRAPH_CHARACTERS] for line in islice(lines, _PROSE_LINES))
        return (text for text in _paragraphs(opening) if not _NOT_PROSE.match(text))


def _headings(text: str) -> Iterator[tuple[int, str, int, int]]:
    """The level, title, start and end of each heading that is not in a code block."""
    fence, last_end = "", -1
    for mark in _LANDMARK.finditer(text):
        if fence or mark["fence"]:
            fence = _fence_after(mark, fence)
        elif mark["hashes"]:
            title = (mark["title"] or "").strip()
            bare = title.rstrip("#")
            yield len(mark["hashes"]), bare if bare[-1:] in " \t" else title, *mark.span()
        elif mark.start() - 1 > last_end:
            start = text.rfind("\n", 0, mark.start() - 1) + 1
            title = text[start : mark.start() - 1]
            if title[:1].strip() and not _marks(title) and not _NO_TEXT.match(title):
                yield 1 if mark["rule"][0] == "=" else 2, title, start, mark.end()
        last_end = mark.end()


def _fence_after(mark: re.Match[str], fence: str) -> str:
    """The fence that is open after this line, with its indentation, or nothing."""
    if not mark["fence"]:
        return fence
    if not fence:
        return " " * len(mark["lead"]) + mark["fence"]
    is_nested = len(mark["lead"]) > fence.count(" ") + 3
    closes = mark["fence"].startswith(fence.lstrip()) and not mark["info"].strip()
    return "" if closes and not is_nested else fence


def _paragraphs(lines: Iterator[str]) -> Iterator[str]:
    fence, paragraph, in_list = "", "", False
    for line in lines:
        marks = _marks(line)
        text = line[len(marks) :].strip()
        is_code = bool(fence) or "```" in line
        if mark := _LANDMARK.match(line):
            fence = _fence_after(mark, fence)
        if text and not paragraph:
            in_list = bool(marks) or (in_list and line[0] in " \t")
            is_code |= not in_list and line.startswith(("    ", "\t"))
        is_text = not (is_code or mark or _NO_TEXT.match(text))
        if paragraph and (marks.strip("> \t") or not is_text):
            yield paragraph
            paragraph, in_list = "", in_list or bool(marks)
        if is_text and len(paragraph) < _PARAGRAPH_CHARACTERS:
            paragraph = f"{paragraph}\n{text}" if paragraph else text
    if paragraph:
        yield paragraph


def _marks(line: str) -> str:
    """The list and quotation marks that open a line."""
    found = _MARKS.match(line)
    return found[0] if found else ""
