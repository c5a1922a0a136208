"""The context window of Claude Code, on which the saving from routing depends."""

from contextlib import suppress
from pathlib import Path

_DEFAULT_WINDOW = 1_000_000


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
