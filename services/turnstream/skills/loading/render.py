"""The text of a load."""

from functools import cached_property, lru_cache

from turnstream.contract.errors import InvalidInput
from turnstream.inputs.files import decode_text
from turnstream.message.text import estimate_tokens
from turnstream.skills.catalog.arguments import Argument, arguments
from turnstream.skills.catalog.item import Item
from turnstream.skills.loading.brief import mechanical_brief
from turnstream.skills.loading.lookup import find_sections
from turnstream.skills.loading.outline import Outline
from turnstream.skills.prose import clip

_LEAST_TOKENS = 300
_MOST_TOKENS = 800
_DESCRIPTION_TOKENS = 70
_FILE_LIST_TOKENS = 160
_LARGE_CHARACTERS = 64_000
# So that a long folder name cannot multiply a skill's size.
_MOST_FILLED = 1000
_ASK_FOR_MORE = (
    "This is a brief. Before you run a command or need exact steps, call capability_load again "
    'with section="<heading>", ref="<file>" or full=true.'
)


class _Parsed:
    """What the loads of one skill share. Each part is worked out once, when first needed."""

    def __init__(self, item: Item) -> None:
        self._item = item

    @cached_property
    def outline(self) -> Outline:
        return Outline(_filled(self._item, self._item.body))

    @cached_property
    def brief(self) -> str:
        spent = _frame_tokens(self._item)
        # Rounding lets the parts of a text count a token or two more than the whole.
        return mechanical_brief(self.outline, _LEAST_TOKENS - spent + 3, _MOST_TOKENS - spent)


_parsed_small = lru_cache(maxsize=256)(_Parsed)
_parsed_large = lru_cache(maxsize=16)(_Parsed)


def is_large(item: Item) -> bool:
    return len(item.body) + len(item.description) > _LARGE_CHARACTERS


def render_load(
    item: Item,
    *,
    section: str | None = None,
    full: bool = False,
    brief: str | None = None,
    call_as: str | None = None,
) -> str:
    """`section` wins over `full`. A `brief` written by an LLM replaces the mechanical one."""
    if item.kind == "mcp":
        return _tool(item, full, call_as or item.key)
    parsed = _parsed_large(item) if is_large(item) else _parsed_small(item)
    if section:
        found = find_sections(item, parsed.outline, section)
        return _paragraphs(_header(item), *map(parsed.outline.text, found))
    if full or not needs_brief(item):
        return _whole(item, complete=full)
    brief = parsed.brief if brief is None else _filled(item, brief)
    return _paragraphs(_introduction(item), brief, _ASK_FOR_MORE)


def render_resource(item: Item, path: str, content: bytes) -> str:
    try:
        text = decode_text(content)
    except InvalidInput:
        text = None
    if text is None or "\0" in text:
        raise InvalidInput(f"{path} is not UTF-8 text; open it in {item.folder or 'its folder'}")
    return _paragraphs(_header(item), f"File {path}:", text)


def needs_brief(item: Item) -> bool:
    """False for a tool, and for a skill that is no longer than a brief may be."""
    return item.kind == "skill" and (
        len(item.body) > _LARGE_CHARACTERS
        or estimate_tokens(_whole(item, complete=False)) > _MOST_TOKENS
    )


def brief_room(item: Item) -> int:
    """The tokens left for a brief once the load has said everything else."""
    return _MOST_TOKENS - _frame_tokens(item)


def _frame_tokens(item: Item) -> int:
    return estimate_tokens(f"{_introduction(item)}\n\n\n\n{_ASK_FOR_MORE}")


def _whole(item: Item, *, complete: bool) -> str:
    body = _filled(item, item.body).strip("\r\n")
    return _paragraphs(_introduction(item, complete=complete), body)


def _filled(item: Item, text: str) -> str:
    """As Claude Code does, so that a skill's commands find its scripts."""
    return text.replace("${CLAUDE_SKILL_DIR}", item.folder, _MOST_FILLED) if item.folder else text


def _introduction(item: Item, *, complete: bool = False) -> str:
    description = item.description if complete else clip(item.description, _DESCRIPTION_TOKENS)
    return f"{_header(item, complete=complete)}\n{description}".rstrip()


def _header(item: Item, *, complete: bool = False) -> str:
    lines = [f"Skill: {item.name}"]
    if item.folder:
        lines.append(f"Folder: {item.folder}")
    if item.resources:
        lines.append(f"Files: {', '.join(item.resources) if complete else _some_files(item)}")
    return "\n".join(lines)


def _some_files(item: Item) -> str:
    """As many as fit; those that the skill itself mentions come first."""
    if estimate_tokens(every := ", ".join(item.resources)) <= _FILE_LIST_TOKENS:
        return every
    opening = item.body[:20_000]
    shown: list[str] = []
    for path in sorted(item.resources, key=lambda path: (path not in opening, path.count("/"))):
        if estimate_tokens(", ".join([*shown, path])) > _FILE_LIST_TOKENS:
            break
        shown.append(path)
    return ", ".join([*shown, f"{len(item.resources) - len(shown)} more (full=true lists all)"])


def _tool(item: Item, full: bool, call_as: str) -> str:
    server = f" (server {item.server})" if item.server else ""
    lines = "\n".join(map(_argument, arguments(item)))
    return _paragraphs(
        f"MCP tool: {item.name}{server}\nCall it as: {call_as}",
        item.description.strip(),
        f"Arguments:\n{lines}" if lines else "Arguments: none",
        f"Input schema:\n{item.body}" if full and item.body else "",
    )


def _argument(argument: Argument) -> str:
    facts = [argument.type, "required" if argument.required else "optional"]
    if argument.choices:
        facts.append(f"one of {' | '.join(argument.choices)}")
    if argument.default is not None:
        facts.append(f"default {argument.default}")
    line = f"- {argument.path} ({', '.join(facts)})"
    return f"{line}: {' '.join(argument.description.split())}" if argument.description else line


def _paragraphs(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))
