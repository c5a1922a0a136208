"""The tokens that routing keeps out of a host's request, from how that host lists its skills."""

from collections.abc import Collection
from pathlib import Path

from msgspec import structs

from turnstream.contract.catalog import Push, Savings
from turnstream.message.text import estimate_tokens
from turnstream.skills.catalog.item import Item
from turnstream.skills.catalog.sources.tools import tool_item

# The two tools, the server's instructions, the listing's opening and a suggestion, as measured.
_ADDED_TOKENS = {"claude-code": 500, "codex": 550, "dsh": 400}
# Claude Code gives its list 1% of the context window, and its own skills take their share first.
_LIST_CHARACTERS_PER_WINDOW_TOKEN = 0.03
_BUNDLED_CHARACTERS = 6400
_LONGEST_DESCRIPTION = 1536
_CODEX_HEADING_TOKENS = 100
_CODEX_MOST_TOKENS = 5440
# With its `skill` tool, which a routed session does not get either.
_DSH_HEADING_TOKENS = 300
_DSH_LONGEST_DESCRIPTION = 500


def host_savings(host: str, items: Collection[Item], window: int) -> Savings:
    """Moved tools count by name alone, since both hosts keep their schemas behind a search."""
    skills = [item for item in items if item.kind == "skill"]
    native = _tokens([item.key for item in items if item.kind != "skill"])
    routed = _ADDED_TOKENS[host]
    if host == "codex":
        lines = [f"- {s.name}: (file: r0/{Path(s.folder or '').name}/SKILL.md)" for s in skills]
        native += _CODEX_HEADING_TOKENS + min(_tokens(lines), _CODEX_MOST_TOKENS)
    else:
        names = [f"- {skill.name}" for skill in skills]
        texts = [f": {s.description} {s.trigger}".strip()[:_LONGEST_DESCRIPTION] for s in skills]
        room = window * _LIST_CHARACTERS_PER_WINDOW_TOKEN - _BUNDLED_CHARACTERS
        share = (room - len("\n".join(names))) / max(1, sum(map(len, texts)))
        native += _tokens(names) + round(estimate_tokens("".join(texts)) * min(1, max(0, share)))
        routed += _tokens(names)
    return Savings(native, routed, max(native - routed, 0))


def dsh_savings(items: Collection[Item]) -> Savings:
    """DSH lists every skill, and sends every tool's schema."""
    lines = [
        f"- `{item.key}`: {item.description[:_DSH_LONGEST_DESCRIPTION]}"
        if item.kind == "skill"
        else f"{item.key} {item.description} {item.body}"
        for item in items
    ]
    native, routed = _DSH_HEADING_TOKENS + _tokens(lines), _ADDED_TOKENS["dsh"]
    return Savings(native, routed, max(native - routed, 0))


def with_savings(push: Push) -> Push:
    """DSH's plugin states none, so that the estimate is written in one place."""
    if push.prompt_tokens or not push.source.startswith("dsh:"):
        return push
    items = [Item(skill.name, description=skill.description) for skill in push.skills]
    items += [tool_item(tool, server) for server, tools in push.tools.items() for tool in tools]
    return structs.replace(push, prompt_tokens=dsh_savings(items))


def _tokens(lines: list[str]) -> int:
    return estimate_tokens("\n".join(lines))
