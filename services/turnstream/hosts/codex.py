"""Where Codex finds skills, and which of them its settings keep from the model."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from turnstream.contract.errors import InvalidInput
from turnstream.history.codex import user_folder
from turnstream.hosts.folders import (
    Found,
    declared_name,
    list_at,
    project_folders,
    read_json,
    skills_under,
    stamp_of,
    table_at,
)
from turnstream.inputs.files import read_toml

_SYSTEM = Path("/etc/codex")


def built_in_folder() -> Path:
    return user_folder() / "skills/.system"


class Codex:
    """As it is when started in `project`. With None, as it is anywhere."""

    def __init__(self, project: Path | None) -> None:
        self._projects = project_folders(project)
        self._config = _read_config(user_folder())
        own = (_read_config(_SYSTEM), self._config)
        rules = [table_at(rule) for config in own for rule in list_at(config, "skills", "config")]
        # A repository may switch a skill off, but never back on.
        for folder in self._projects:
            theirs = map(table_at, list_at(_read_config(folder / ".codex"), "skills", "config"))
            rules += [rule for rule in theirs if rule.get("enabled") is False]
        # By name or by real path. The later rule wins.
        self._rules = {
            _real(rule["path"]) if "path" in rule else str(rule.get("name")): (place, rule)
            for place, rule in enumerate(rules)
        }

    def hidden(self, name: str, path: Path) -> str | None:
        keys = (name, _real(path), _real(path.parent)) if self._rules else ()
        applying = dict(self._rules[key] for key in keys if key in self._rules)
        if applying and applying[max(applying)].get("enabled") is False:
            return "Codex's [[skills.config]] disables it"
        return None

    def skills(self) -> Found:
        """The nearest project folder comes first, then the user's, then Codex's own."""
        roots = [
            each / kind / "skills" for each in self._projects for kind in (".codex", ".agents")
        ]
        roots += [Path.home() / ".agents/skills", user_folder() / "skills", _SYSTEM / "skills"]
        if table_at(self._config, "skills", "bundled").get("enabled") is not False:
            roots.append(built_in_folder())
        found = Found()
        for prefix, root in [*(("", root) for root in roots), *self._plugin_roots()]:
            for path in skills_under(root):
                name = prefix + declared_name(path)
                found.add(name, path, self.hidden(name, path))
        return found

    def _plugin_roots(self) -> Iterator[tuple[str, Path]]:
        if table_at(self._config, "features").get("plugins") is False:
            return
        for plugin, options in table_at(self._config, "plugins").items():
            name, _, marketplace = plugin.partition("@")
            versions = list((user_folder() / "plugins/cache" / marketplace / name).glob("*/"))
            if versions and table_at(options).get("enabled") is not False:
                folder = max(versions, key=lambda version: stamp_of(version) or (0, 0))
                manifest = table_at(read_json(folder / ".codex-plugin/plugin.json"))
                for root in list_at(manifest, "skills") or ["skills"]:
                    yield f"{manifest.get('name') or name}:", folder / str(root)


def _real(path: object) -> str:
    return os.path.realpath(user_folder() / os.path.expanduser(str(path)))  # noqa: PTH111


def _read_config(folder: Path) -> dict[str, Any]:
    with suppress(InvalidInput):
        return read_toml(folder / "config.toml")
    return {}
