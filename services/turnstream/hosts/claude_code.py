"""Where Claude Code finds skills, and which of them its settings keep from the model."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from turnstream.history.claude_code import user_folder
from turnstream.hosts.folders import (
    Found,
    declared_name,
    list_at,
    project_folders,
    read_json,
    skills_under,
    table_at,
    walk,
)

_MANAGED = Path(
    "/Library/Application Support/ClaudeCode" if sys.platform == "darwin" else "/etc/claude-code"
)
_WINDOW_FILE, _DEFAULT_WINDOW = "claude-code-window", 1_000_000
_SKILL_RULE = re.compile(r"Skill(?:\(\s*/?(.*?)\s*\))?", re.DOTALL)


def state_file() -> Path:
    """It holds the user's own MCP servers."""
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~").expanduser() / ".claude.json"


def last_window(home: Path) -> int:
    """The context window, on which the saving depends. Hooks learn it once a turn has ended."""
    with suppress(OSError, ValueError):
        return int((home / _WINDOW_FILE).read_text())
    return _DEFAULT_WINDOW


def remember_window(home: Path, tokens: int) -> None:
    if tokens != last_window(home):
        with suppress(OSError):
            (home / _WINDOW_FILE).write_text(str(tokens))


class ClaudeCode:
    """As it is when started in `project`. With None, as it is anywhere."""

    def __init__(self, project: Path | None) -> None:
        self._projects = project_folders(project)
        files = [user_folder() / "settings.json"]
        if project:
            local = (each / ".claude/settings.local.json" for each in (self._projects[-1], project))
            files += [project / ".claude/settings.json", *local]
            if len(self._projects) == 1 and Path.home() in project.parents:
                self._projects += project.parents[: project.parents.index(Path.home())]
        files += [_MANAGED / "managed-settings.json", *sorted(_MANAGED.glob("*.d/*.json"))]
        # The later wins.
        self._settings = [read_json(file) for file in files]
        self._overrides = self._merged("skillOverrides")
        self._rules = [
            (kind, rule, match[1])
            for settings in self._settings
            for kind in ("deny", "ask")
            for rule in list_at(settings, "permissions", kind)
            if (match := _SKILL_RULE.fullmatch(str(rule).strip()))
        ]

    def _merged(self, key: str) -> dict[str, Any]:
        return {
            name: value for each in self._settings for name, value in table_at(each, key).items()
        }

    def hidden(self, name: str, path: Path) -> str | None:
        for alias in (name, declared_name(path)):
            if (value := self._overrides.get(alias, "on")) not in ("on", "name-only"):
                return f"Claude Code's skillOverrides sets it to {value}"
            for kind, rule, pattern in self._rules:
                if _covers(pattern, alias):
                    return f"Claude Code's permissions.{kind} has {rule}"
        return None

    def skills(self) -> Found:
        """A managed skill beats a personal one, which beats a project's. Commands come last."""
        roots = [_MANAGED / ".claude", user_folder(), *(p / ".claude" for p in self._projects)]
        named = [pair for root in roots for pair in _skills_in(root / "skills")]
        named += [pair for root in roots for pair in _commands_in(root / "commands")]
        found = Found()
        for name, path in dict(reversed([*named, *self._of_plugins()])).items():
            found.add(name, path, self.hidden(name, path))
        return found

    def _of_plugins(self) -> Iterator[tuple[str, Path]]:
        enabled = self._merged("enabledPlugins")
        installed = read_json(user_folder() / "plugins/installed_plugins.json")
        here = [None, *map(str, self._projects)]
        for plugin in (plugin for plugin, is_on in enabled.items() if is_on):
            copies = map(table_at, list_at(installed, "plugins", plugin))
            usable = [c for c in copies if c.get("installPath") and c.get("projectPath") in here]
            if usable:
                copy = max(usable, key=lambda copy: "projectPath" in copy)
                yield from _of_plugin(plugin, Path(str(copy["installPath"])))


def _covers(pattern: str | None, name: str) -> bool:
    if not pattern:
        return True
    if pattern.endswith((":*", " *")):
        return name == pattern[:-2] or name.startswith(f"{pattern[:-2]}:")
    return name == pattern or fnmatchcase(name, pattern)


def _skills_in(root: Path) -> Iterator[tuple[str, Path]]:
    """Claude Code names a skill after its folder, and looks one level deep."""
    return ((path.parent.name, path) for path in skills_under(root, 1) if path.parent != root)


def _commands_in(root: Path) -> Iterator[tuple[str, Path]]:
    return ((":".join(path.relative_to(root).with_suffix("").parts), path) for path in walk(root))


def _of_plugin(plugin: str, folder: Path) -> Iterator[tuple[str, Path]]:
    name, _, marketplace = plugin.partition("@")
    manifest = table_at(read_json(folder / ".claude-plugin/plugin.json"))
    # Several plugins may share one folder, and then their marketplace says which skill is whose.
    chosen = list_at(_marketplace_entry(marketplace, name), "skills")
    roots = [*(chosen or ["skills"]), *list_at(manifest, "skills")]
    named = [(p.parent.name, p) for root in roots for p in skills_under(folder / str(root), 1)]
    for place in (folder / str(each) for each in list_at(manifest, "commands") or ["commands"]):
        named += [(place.stem, place)] if place.suffix == ".md" else _commands_in(place)
    return ((f"{manifest.get('name') or name}:{own}", path) for own, path in named)


def _marketplace_entry(marketplace: str, plugin: str) -> Any:
    known = table_at(read_json(user_folder() / "plugins/known_marketplaces.json"), marketplace)
    if not (location := known.get("installLocation")):
        return None
    entries = list_at(read_json(Path(str(location), ".claude-plugin/marketplace.json")), "plugins")
    return next((entry for entry in entries if table_at(entry).get("name") == plugin), None)
