"""Skills on disk: folders with a SKILL.md at any depth, and flat files directly in a root."""

import os
from collections import deque
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from msgspec import structs

from turnstream.contract.errors import InvalidInput
from turnstream.contract.limits import MAX_FILE_BYTES, MAX_ID_CHARACTERS
from turnstream.inputs.files import decode_text
from turnstream.skills.catalog.entries import content_hash
from turnstream.skills.catalog.item import Item
from turnstream.skills.catalog.sources.host_rules import Plugin, plugin_of
from turnstream.skills.catalog.sources.reading import Reading, printable
from turnstream.skills.catalog.sources.skill_file import parse_skill

SKILL_FILE = "skill.md"
MAX_RESOURCES = 1000
# Raise it when a file would parse differently, so that the next sync parses every file again.
_PARSER_VERSION = 2
_MOST_FILLED = 1000
_GENERATED = {"node_modules", "__pycache__"}
_NEVER_SKILLS = {".git", ".hg", ".svn", ".venv", ".tox", ".mypy_cache"}
_HIDDEN_FOLDERS_SEARCHED = 5000


def read_folder(root: Path, reading: Reading) -> None:
    """Shallow skills come first, so they win a name over deeper ones."""
    seen = {root}
    waiting = deque([root])
    while waiting:
        folder = waiting.popleft()
        try:
            children = _children(folder)
        except OSError as error:
            reading.fail(folder, f"cannot read the folder: {error.strerror}")
            continue
        skill = _skill_file(children)
        if skill:
            read_skill(Path(skill.path), reading)
        for child in children:
            path = Path(child.path)
            if os.path.isdir(child):  # noqa: PTH112 (never raises, whatever the link leads to)
                real = path.resolve()
                if _is_hidden(child.name):
                    _report_hidden(path, reading)
                elif real not in seen and not root.is_relative_to(real):
                    seen.add(real)
                    waiting.append(real)
            elif not skill and not _is_hidden(child.name):
                _read_loose_file(path, folder == root, reading)


def _report_hidden(hidden: Path, reading: Reading) -> None:
    if hidden.name in _NEVER_SKILLS:
        return
    found = []
    for folder, folders, files in islice(os.walk(hidden), _HIDDEN_FOLDERS_SEARCHED):
        folders[:] = sorted(set(folders) - _NEVER_SKILLS - _GENERATED)
        if SKILL_FILE in map(str.lower, files):
            found.append(folder)
    if found:
        place = (
            hidden if found[0] == str(hidden) else os.path.commonpath(map(os.path.dirname, found))
        )
        skills = f"{len(found):,} skill{'s' * (len(found) > 1)}"
        reading.ignore(place, f"hidden, and holds {skills}; name this folder to sync it")
    elif os.path.isdir(hidden / "skills"):  # noqa: PTH112
        reading.ignore(hidden / "skills", "hidden; name this folder to sync it")


def _read_loose_file(path: Path, in_root: bool, reading: Reading) -> None:
    if not os.path.exists(path):  # noqa: PTH110
        reading.ignore(path, "a link to nothing")
    elif path.suffix.lower() == ".md":
        if in_root:
            read_skill(path, reading)
    elif in_root and path.suffix.lower() in (".json", ".toml", ".yml", ".yaml"):
        reading.ignore(path, "a list of MCP tools or servers is read only if you name the file")


def read_skill(path: Path, reading: Reading, name: str | None = None) -> None:
    """With a `name`, the host has already found the file to be a skill, and named it."""
    flat = path.name.lower() != SKILL_FILE
    origin = printable(path)
    default_name = printable(path.stem if flat else path.parent.name)
    try:
        if path.is_symlink() and _is_hidden(Path(os.path.realpath(path)).name):
            return reading.ignore(path, "a link to a hidden file")
        content = _read(path)
        plugin = plugin_of(path)
        how = f"{_PARSER_VERSION}/{flat}/{default_name}/{reading.rules.host}/{plugin}/{name}/"
        stamp = content_hash(printable(how).encode() + content)
        entry = reading.already_parsed(stamp)
        if entry is None:
            skill = parse_skill(decode_text(content), default_name)
            if flat and not name and not skill.has_front_matter:
                return reading.ignore(path, "no front matter, which a flat skill needs")
            if reason := reading.rules.refusal_in_text(skill):
                return reading.ignore(path, reason)
            item = _as_hosted(skill.item, name, plugin, path)
            entry = structs.replace(reading.entry(item, origin, stamp), warning=skill.warning)
        if reason := reading.rules.refusal_elsewhere(entry.key, path):
            return reading.ignore(path, reason)
    except OSError as error:
        return reading.fail(path, f"cannot read the file: {error.strerror}")
    except InvalidInput as error:
        return reading.fail(path, error.message)
    files = {} if flat else _resources(path, reading)
    folder = printable(path.parent)
    return reading.add(structs.replace(entry, origin=origin, folder=folder, files=files))


def _as_hosted(item: Item, name: str | None, plugin: Plugin | None, path: Path) -> Item:
    if plugin:
        name = name or f"{plugin.name}:{item.name.removeprefix(f'{plugin.name}:')}"
    name = printable(name or item.name)
    if len(name) > MAX_ID_CHARACTERS:
        raise InvalidInput(f"with its plugin's, its name is over {MAX_ID_CHARACTERS} characters")
    # A plugin needs no manifest, and then only its host knows it for one.
    roots = (folder.parent for folder in path.parents if folder.name in ("skills", "commands"))
    root = plugin.folder if plugin else next(roots, None) if ":" in name else None
    body = item.body
    if root:
        body = body.replace("${CLAUDE_PLUGIN_ROOT}", printable(root), _MOST_FILLED)
    return structs.replace(item, name=name, body=body)


def _resources(skill: Path, reading: Reading) -> dict[str, str | None]:
    folder = skill.parent
    files: dict[str, str | None] = {}
    for path in _files_beside(skill, reading):
        if len(files) == MAX_RESOURCES:
            reading.ignore(folder, f"only its first {MAX_RESOURCES:,} resource files are taken")
            break
        name = printable(path.relative_to(folder).as_posix())
        files[name] = None
        try:
            content = _read(path)
        except OSError as error:
            reading.ignore(path, f"cannot read the file: {error.strerror}")
        except InvalidInput as error:
            reading.ignore(path, error.message)
        else:
            if _is_text(content):
                files[name] = reading.store(content)
    return files


def _files_beside(skill: Path, reading: Reading) -> Iterator[Path]:
    """A skill's own files: none hidden, none outside its folder, none of a skill within it."""
    top = skill.parent
    waiting = deque([top])
    while waiting:
        folder = waiting.popleft()
        try:
            children = _children(folder)
        except OSError:
            continue  # The walk for skills reports it.
        if folder != top and _skill_file(children):
            continue
        for child in children:
            path = Path(child.path)
            if path == skill or _is_hidden(child.name):
                continue
            if child.is_symlink():
                real = Path(os.path.realpath(path))
                if not real.is_relative_to(top):
                    reading.ignore(path, "a link that leads out of its skill's folder")
                elif any(map(_is_hidden, real.relative_to(top).parts)):
                    reading.ignore(path, "a link to a hidden file")
                elif real.is_file():
                    yield path
            elif child.is_dir():
                waiting.append(path)
            elif child.is_file():
                yield path


def _children(folder: Path) -> list[os.DirEntry[str]]:
    with os.scandir(folder) as found:
        children = [child for child in found if child.name not in _GENERATED]
    return sorted(children, key=lambda child: child.name)


def _skill_file(children: list[os.DirEntry[str]]) -> os.DirEntry[str] | None:
    return next((child for child in children if child.name.lower() == SKILL_FILE), None)


def is_passed_over(name: str) -> bool:
    return _is_hidden(name) or name in _GENERATED


def _is_hidden(name: str) -> bool:
    return name.startswith(".")


def _read(path: Path) -> bytes:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InvalidInput("over the limit of 2 MiB for a skill or resource file")
    if not path.is_file():
        raise InvalidInput("not a regular file")
    return path.read_bytes()


def _is_text(content: bytes) -> bool:
    try:
        return "\0" not in decode_text(content)
    except InvalidInput:
        return False
