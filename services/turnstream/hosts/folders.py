"""What finding a host's skills takes, whichever the host. A file that cannot be read is skipped."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

from turnstream.contract.errors import InvalidInput
from turnstream.contract.limits import MAX_CATALOG_ITEMS, MAX_FILE_BYTES
from turnstream.inputs.files import read_text
from turnstream.skills.catalog.sources.skill_file import parse_skill

SKILL_FILE = "SKILL.md"
_DEEPEST = 6


@dataclass
class Found:
    """A host's skills, by the names that it gives them."""

    files: dict[str, Path] = field(default_factory=dict)
    hidden: dict[str, str] = field(default_factory=dict)
    """Why the host's settings keep each from the model."""

    def add(self, name: str, path: Path, hidden_because: str | None) -> None:
        """The first to come wins a name."""
        if hidden_because and name not in self.files:
            self.hidden.setdefault(name, hidden_because)
        elif not hidden_because:
            self.files.setdefault(name, path)
            self.hidden.pop(name, None)


def project_folders(folder: Path | None) -> list[Path]:
    """From this folder up to its repository's root. Outside a repository, only itself."""
    chain = [folder, *folder.parents] if folder else []
    root = next((n for n, each in enumerate(chain) if os.path.exists(each / ".git")), 0)  # noqa: PTH110
    return chain[: root + 1]


def walk(root: Path, depth: int = _DEEPEST) -> Iterator[Path]:
    """The Markdown files under `root`, shallow ones first, without hidden folders."""
    level, seen = [root], set()
    for _ in range(depth + 1):
        folders, level = level, []
        for folder in folders:
            if (real := os.path.realpath(folder)) in seen:
                continue
            seen.add(real)
            with suppress(OSError), os.scandir(folder) as children:
                for child in sorted(children, key=lambda child: child.name):
                    if child.name.startswith(".") or child.name == "node_modules":
                        continue
                    if os.path.isdir(child):  # noqa: PTH112 (never raises)
                        level.append(Path(child.path))
                    elif child.name.lower().endswith(".md"):
                        yield Path(child.path)


def skills_under(root: Path, depth: int = _DEEPEST) -> Iterator[Path]:
    return (path for path in walk(root, depth) if path.name.lower() == SKILL_FILE.lower())


def stamp_of(path: Path) -> tuple[int, int] | None:
    try:
        found = path.stat()
    except OSError:
        return None
    return found.st_mtime_ns, found.st_size


def declared_name(path: Path) -> str:
    """The name in a skill's front matter, or else its folder's."""
    return _declared_name(path, stamp_of(path))


@lru_cache(maxsize=MAX_CATALOG_ITEMS)
def _declared_name(path: Path, stamp: tuple[int, int] | None) -> str:
    default = path.parent.name if path.name.lower() == SKILL_FILE.lower() else path.stem
    if stamp and stamp[1] <= MAX_FILE_BYTES:
        with suppress(InvalidInput):
            return parse_skill(read_text(path), default).item.name
    return default


def read_json(path: Path) -> Any:
    with suppress(InvalidInput, ValueError, RecursionError):
        return json.loads(read_text(path))
    return None


def table_at(document: Any, *keys: str) -> dict[str, Any]:
    found = _at(document, keys)
    return found if isinstance(found, dict) else {}


def list_at(document: Any, *keys: str) -> list[Any]:
    """A lone string counts as a list of one."""
    found = _at(document, keys)
    return found if isinstance(found, list) else [found] if isinstance(found, str) else []


def _at(document: Any, keys: tuple[str, ...]) -> Any:
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document
