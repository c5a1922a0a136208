"""One skill file, read as leniently as the hosts read it.

Strict YAML refuses much that people write, such as an unquoted `: ` or a leading `@`. So the
front matter is cut into fields by line, and YAML reads only the values that are quoted or blocks.
"""

import re
import textwrap
from itertools import dropwhile, takewhile

import yaml
from msgspec import Struct

from turnstream.contract.errors import InvalidInput
from turnstream.contract.limits import MAX_ID_CHARACTERS
from turnstream.skills.catalog.item import Item

_MAX_GUESSED_DESCRIPTION = 1024
_MAX_FRONT_MATTER = 65_536

# Licence notices and generators put comments first.
_OPENING = re.compile(r"(?:\s*+<!--(?>.*?-->))*+\s*+-{3,}+[ \t]*+\n", re.DOTALL)
_CLOSING = re.compile(r"^(?:-{3,}|\.{3})[ \t]*$", re.MULTILINE)
# A colon with no space after it starts a field only for the names that matter: not for `https:`.
_FIELD = re.compile(
    r"""^["']?([\w-]+)["']?[ \t]*+(?::(?=\s|\Z)|：)"""
    r"|^(name|description|when_?to_?use):",
    re.MULTILINE | re.IGNORECASE,
)
_COMMENT = re.compile(r"(?:^|[ \t])#(?:[ \t].*)?$", re.MULTILINE)
_LIST_MARK = re.compile(r"^[ \t]*+- ", re.MULTILINE)
_BLOCK_MARK = re.compile(r"[|>][+\-\d]{0,2}[ \t]*(?:#.*)?(?:\n|\Z)")
_YES = {"true", "yes", "on", "1"}


class SkillFile(Struct, frozen=True):
    item: Item
    has_front_matter: bool
    offered_to_models: bool
    # Its host offers it only while a file that matches its `paths` is in play.
    has_paths: bool
    after_comment: bool
    warning: str


def parse_skill(text: str, default_name: str) -> SkillFile:
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    front_matter, body = _split(text)
    fields = _fields(front_matter)

    def value(field: str) -> str:
        return _scalar(fields.get(field, ""))

    name = " ".join((value("name") or default_name).split())
    if len(name) > MAX_ID_CHARACTERS:
        raise InvalidInput(f"its name is over the limit of {MAX_ID_CHARACTERS} characters")
    description = value("description") or _first_paragraph(body)
    if not (description or fields or body):
        raise InvalidInput("the file is empty")
    item = Item(name, description=description, trigger=value("whentouse"), body=body)
    return SkillFile(
        item,
        has_front_matter=bool(fields),
        offered_to_models=value("disablemodelinvocation").lower() not in _YES,
        has_paths=bool(value("paths").strip("[]\"'*, ")),
        after_comment=bool(fields) and text.lstrip().startswith("<!--"),
        warning=_cut_at_comment(fields),
    )


def _cut_at_comment(fields: dict[str, str]) -> str:
    for field, label in (("description", "description"), ("whentouse", "trigger")):
        written = fields.get(field, "").strip()
        if written.startswith(("'", '"')) or _BLOCK_MARK.match(written):
            continue
        # A comment on a line of its own is surely meant as one.
        if any(_COMMENT.search(line.strip(), 1) for line in written.split("\n") if line[:1] != "#"):
            return f'its {label} is cut at " # ", where a YAML comment starts; put it in quotes'
    return ""


def _split(text: str) -> tuple[str, str]:
    opening = _OPENING.match(text)
    if not opening:
        return "", text.strip()
    closing = _CLOSING.search(text, opening.end())
    if closing:
        written = text[opening.end() : closing.start()]
        front_matter = textwrap.dedent(written[:_MAX_FRONT_MATTER])
        if _FIELD.search(front_matter) or not front_matter.strip():
            if len(written) > _MAX_FRONT_MATTER:
                raise InvalidInput(f"its front matter is over {_MAX_FRONT_MATTER:,} characters")
            return front_matter, text[closing.end() :].strip()
    elif _FIELD.match(text, opening.end()):
        raise InvalidInput("its front matter never ends; close it with a line of ---")
    return "", text[opening.end() :].strip()


def _fields(front_matter: str) -> dict[str, str]:
    """Unread values by field name, where `when_to_use` and `whenToUse` are one name."""
    _, *parts = _FIELD.split(front_matter)
    return {
        re.sub("[-_]", "", name or tight_name).lower(): written
        for name, tight_name, written in zip(parts[::3], parts[1::3], parts[2::3], strict=True)
    }


def _scalar(written: str) -> str:
    written = written.strip()
    block = _BLOCK_MARK.match(written)
    if block or written.startswith(("'", '"')):
        try:
            value = yaml.load(f"value: {written}\n", yaml.BaseLoader)["value"]
        except (yaml.YAMLError, ValueError, RecursionError):
            value = None
        if isinstance(value, str):
            # JSON writers escape an emoji as two surrogates, which YAML leaves apart.
            return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace").strip()
        if block:
            written = written[block.end() :]
        elif written[0] == written[-1]:
            written = written[1:-1]
    elif written.startswith("- "):
        written = "; ".join(part.strip(" \n\"'") for part in _LIST_MARK.split(written)[1:])
    plain = " ".join(_COMMENT.sub("", written).split())
    return "" if plain in ("~", "null") else plain


def _first_paragraph(body: str) -> str:
    lines = [line.strip() for line in body[:_MAX_FRONT_MATTER].split("\n")]

    def is_prose(line: str) -> bool:
        return bool(line) and not line.startswith(("#", "```", "<", "---", "===", "![", "[!["))

    paragraph = " ".join(takewhile(is_prose, dropwhile(lambda line: not is_prose(line), lines)))
    return (paragraph or lines[0].lstrip("# "))[:_MAX_GUESSED_DESCRIPTION]
