"""The variables in an MCP configuration, and the environment that a host gives its servers."""

import json
import os
import re
from pathlib import Path

from turnstream.contract.errors import InvalidInput
from turnstream.inputs.files import read_text
from turnstream.skills.catalog.sources.mcp_files import Dialect

Plain = str | int | float | bool

_VARIABLE = re.compile(
    r"\$\{(?:env:)?(?P<name>[^{}]*?)(?::-(?P<default>[^{}]*))?\}"
    r"|\{env:(?P<opencode>\w+)\}|\{file:(?P<file>[^{}]+)\}|\$(?P<bare>[A-Za-z_]\w*)"
)
_ASSIGNMENT = re.compile(
    r"""^[ \t]*+(?:export[ \t]++)?([\w.-]++)[ \t]*+=[ \t]*+"""
    r"""(?:"((?:\\.|[^"\\])*+)"|'([^']*+)'|(.*))""",
    re.MULTILINE,
)
_CODEX_GIVES = (
    "HOME",
    "LOGNAME",
    "PATH",
    "SHELL",
    "USER",
    "LANG",
    "LC_ALL",
    "TERM",
    "TMPDIR",
    "TZ",
)
_DSH_WITHHOLDS = re.compile("KEY|PASSWORD|SECRET|TOKEN|^DSH_", re.IGNORECASE)
_PROJECT_FOLDERS = (".vscode", ".cursor", ".codex", ".gemini", ".zed", ".roo", ".claude")
_PLUGIN_FOLDERS = (".claude-plugin", ".codex-plugin")


class Variables:
    def __init__(self, path: Path, dialect: Dialect) -> None:
        self._dialect = dialect
        folder = path.absolute().parent
        # What the file's relative paths start from.
        self.base = folder.parent if folder.name in _PROJECT_FOLDERS + _PLUGIN_FOLDERS else folder
        is_project = folder.name in _PROJECT_FOLDERS or path.name == ".mcp.json"
        is_plugin = any((self.base / name).is_dir() for name in _PLUGIN_FOLDERS)
        in_project = is_project and not is_plugin and self.base != Path.home()
        # A file of the user's, or of a plugin's, serves whichever project the host is in.
        self.project = self.base if in_project else Path.cwd()
        self._given = {
            "workspaceFolder": str(self.project),
            "workspaceRoot": str(self.project),
            "workspaceFolderBasename": self.project.name,
            "userHome": str(Path.home()),
            "pathSeparator": os.sep,
            "/": os.sep,
            "extensionPath": str(self.base),
            "CLAUDE_PLUGIN_ROOT": str(self.base),
            "CLAUDE_PROJECT_DIR": os.environ.get("CLAUDE_PROJECT_DIR", str(self.project)),
        }
        # Every variable of the environment that the file has asked for so far, set or not.
        self.named: set[str] = set()
        self.missing: list[str] = []

    def inherited(self) -> dict[str, str]:
        if self._dialect == "codex":
            return {name: os.environ[name] for name in _CODEX_GIVES if name in os.environ}
        return {
            name: value
            for name, value in os.environ.items()
            # Our own token and Redis address were given to us, not to the host.
            if not name.startswith("TURNSTREAM_")
            and not (self._dialect == "dsh" and _DSH_WITHHOLDS.search(name))
        }

    def get(self, name: str) -> str | None:
        if name in self._given:
            return self._given[name]
        self.named.add(name)
        return os.environ.get(name)

    def required(self, name: str, default: str | None = None) -> str:
        if name.startswith("input:"):
            raise InvalidInput(f"only VS Code can ask for {name}; use a variable")
        if (value := self.get(name)) is None and default is None:
            self.missing.append(name)
        return value or default or ""

    def expand(self, value: Plain) -> str:
        return _VARIABLE.sub(self._value, value if isinstance(value, str) else json.dumps(value))

    def path(self, value: Plain) -> str:
        """For what may be a path: a command, an argument or a folder."""
        text = self.expand(value)
        return f"{Path.home()}{text[1:]}" if text == "~" or text.startswith("~/") else text

    def env_file(self, written: str) -> dict[str, str]:
        found = {}
        for name, double, single, bare in _ASSIGNMENT.findall(self._read(written)):
            quoted = re.sub(r'\\(["\\n])', lambda each: each[1].replace("n", "\n"), double)
            found[name] = quoted or single or re.split(r"\s#", bare)[0].strip()
        return found

    def _read(self, written: str) -> str:
        return read_text(self.base / self.path(written))

    def _value(self, found: re.Match[str]) -> str:
        if found["file"]:
            return self._read(found["file"]).strip()
        if name := found["bare"]:
            # Elsewhere, a `$NAME` inside a longer text is a shell's, or part of a password.
            alone = found.string in (found[0], f"Bearer {found[0]}")
            value = self.get(name) if alone or self._dialect == "gemini" else None
            return found[0] if value is None else value
        return self.required(found["opencode"] or found["name"], found["default"])
