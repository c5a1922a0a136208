"""The ways in which a host keeps a skill from its model, and the names that it gives skills."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from turnstream.contract.errors import InvalidInput
from turnstream.inputs.files import read_text
from turnstream.skills.catalog.sources.skill_file import SkillFile

_MANIFESTS = (".claude-plugin/plugin.json", ".codex-plugin/plugin.json")
_EXPLICIT_ONLY = re.compile(
    r"""^[^#\n]{0,200}\ballow_implicit_invocation["']?[ \t]*+:\s*+["']?(?:false|no|off)\b""",
    re.MULTILINE | re.IGNORECASE,
)


@dataclass(frozen=True, kw_only=True)
class HostRules:
    """With no `host`, a skill is left out if its own files switch it off for any host."""

    host: str | None = None
    # Given a skill's name and its file, the reason why the host's settings hide it, or None.
    hidden: Callable[[str, Path], str | None] = lambda name, path: None

    def refusal_in_text(self, skill: SkillFile) -> str | None:
        if not skill.offered_to_models:
            return "disable-model-invocation is set"
        if skill.has_paths and self.host in (None, "claude-code"):
            return "it has `paths`, so only its host knows when to offer it"
        if skill.after_comment and self.host == "codex":
            return "its front matter follows a comment, so Codex does not load it"
        return None

    def refusal_elsewhere(self, name: str, path: Path) -> str | None:
        policy = path.parent / "agents" / "openai.yaml"
        applies = self.host in (None, "codex") and policy.is_file()
        if applies and _EXPLICIT_ONLY.search(read_text(policy)):
            return "its agents/openai.yaml sets allow_implicit_invocation to false"
        return self.hidden(name, path)


class Plugin(NamedTuple):
    name: str
    folder: Path


def plugin_of(skill: Path) -> Plugin | None:
    for folder in skill.parents:
        if name := _manifest_name(folder):
            return Plugin(name, folder)
        # A project's .claude/skills are its own, even if the project is a plugin.
        if folder.name.startswith("."):
            break
    return None


def _manifest_name(folder: Path) -> str | None:
    for manifest in _MANIFESTS:
        with suppress(InvalidInput, ValueError, LookupError, TypeError, RecursionError):
            return " ".join(str(json.loads(read_text(folder / manifest))["name"]).split())
    return None
