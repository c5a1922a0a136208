"""A skill's Markdown as sections."""

import re
from dataclasses import dataclass, field
from itertools import pairwise

from markdown_it import MarkdownIt

# Skills wrap whole chapters in tags such as <instructions>; read as HTML, those would hide the
# headings and fences inside them.
_BLOCKS = MarkdownIt("commonmark", {"html": False}).enable("table").disable(["inline", "reference"])
_NOT_PROSE = re.compile(r"<|\[?!\[|\[[^\]]{1,200}\]:")


@dataclass
class Section:
    # 0 for what comes before the first heading.
    depth: int
    title: str
    # Its lines, subsections included.
    start: int
    end: int
    # Its own paragraphs and list items: no code block, table or subsection.
    prose: list[str] = field(default_factory=list)


class Outline:
    def __init__(self, markdown: str) -> None:
        self._lines = re.split(r"\r\n?|\n", markdown)
        self.sections = [Section(0, "", 0, len(self._lines))]
        unfinished: list[tuple[int, Section]] = []
        for opening, inline in pairwise(_BLOCKS.parse(markdown)):
            if opening.type == "heading_open" and opening.level == 0 and opening.map:
                level, line = int(opening.tag[1]), opening.map[0]
                while unfinished and unfinished[-1][0] >= level:
                    unfinished.pop()[1].end = line
                title = " ".join(inline.content.split())
                self.sections.append(Section(len(unfinished) + 1, title, line, len(self._lines)))
                unfinished.append((level, self.sections[-1]))
            elif opening.type == "paragraph_open" and _is_prose(inline.content):
                self.sections[-1].prose.append(inline.content)

    def text(self, section: Section) -> str:
        return "\n".join(self._lines[section.start : section.end]).rstrip()


def _is_prose(paragraph: str) -> bool:
    return not _NOT_PROSE.match(paragraph) and "```" not in paragraph
