"""A coding host's skills in one project, and the catalogue that they go into."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

from turnstream.hosts.claude_code import ClaudeCode
from turnstream.hosts.codex import Codex
from turnstream.hosts.folders import project_folders
from turnstream.skills.catalog.sources.reading import printable

HOSTS: Mapping[str, type[ClaudeCode | Codex]] = {"claude-code": ClaudeCode, "codex": Codex}

_LONGEST_NAME = 200


def catalog_for(host: str, project: Path, base: str | None = None) -> str:
    """Folders with the same skills share a catalogue, and so share what was learned in it.

    It is `base` (by default the host's name), or `base:folder` where a project's skills differ.
    """
    base = base or host
    here = HOSTS[host](project).skills().files
    if here == HOSTS[host](None).skills().files:
        return base
    widest = (f for f in project_folders(project)[:0:-1] if HOSTS[host](f).skills().files == here)
    return project_catalog(base, next(widest, project))


def project_catalog(base: str, project: Path) -> str:
    name = printable(f"{base}:{project}")
    if len(name) <= _LONGEST_NAME:
        return name
    return f"{hashlib.sha256(name.encode()).hexdigest()[:12]}:{name[-_LONGEST_NAME:]}"
