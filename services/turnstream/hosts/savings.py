"""The tokens that routing keeps out of a coding host's request, from how that host lists skills."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from turnstream.contract.catalog import Savings
from turnstream.skills.catalog.item import Item
from turnstream.text import estimate_tokens

# The two tools, the server's instructions, the listing's opening and a suggestion, as measured.
_ADDED_TOKENS = {"claude-code": 500, "codex": 550}
# Claude Code gives its list 1% of the context window, and its own skills take their share first.
_DEFAULT_WINDOW = 1_000_000
_LIST_CHARACTERS_PER_WINDOW_TOKEN = 0.03
_BUNDLED_CHARACTERS = 6400
_LONGEST_DESCRIPTION = 1536
_CODEX_HEADING_TOKENS = 100
_CODEX_MOST_TOKENS = 5440


def host_savings(host: str, items: Collection[Item], window: int, *, names_stay: bool) -> Savings:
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
        routed += _tokens(names) if names_stay else 0
    return Savings(native, routed, max(native - routed, 0))


def _tokens(lines: list[str]) -> int:
    return estimate_tokens("\n".join(lines))


def last_window(home: Path) -> int:
    """The context window of Claude Code's last turn. It tells hooks only once a turn has ended."""
    with suppress(OSError, ValueError):
        return int(_window_file(home).read_text())
    return _DEFAULT_WINDOW


def remember_window(home: Path, tokens: int) -> None:
    if tokens != last_window(home):
        with suppress(OSError):
            _window_file(home).write_text(str(tokens))


def _window_file(home: Path) -> Path:
    return home / "claude-code-window"
