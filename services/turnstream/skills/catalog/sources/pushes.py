"""A source that travels over HTTP, for a host with no access to Redis."""

from collections.abc import Mapping
from pathlib import PurePosixPath

from msgspec import structs

from turnstream.contract.catalog import Push, PushedSkill, Tool
from turnstream.contract.errors import InvalidInput, TooLarge
from turnstream.contract.limits import MAX_FILE_BYTES
from turnstream.inputs.files import decode_text
from turnstream.skills.catalog.entries import Entry, Source, refuse_too_many
from turnstream.skills.catalog.item import Item
from turnstream.skills.catalog.sources.folders import MAX_RESOURCES
from turnstream.skills.catalog.sources.reading import Reading
from turnstream.skills.catalog.sources.tools import add_tools, tool_of

_LONGEST_PATH = 4096


def read_push(push: Push, previous: Source | None) -> Reading:
    refuse_too_many(len(push.skills) + sum(map(len, push.tools.values())))
    reading = Reading(previous or Source(push.source))
    reading.prompt_tokens = push.prompt_tokens
    for skill in push.skills:
        _add_skill(skill, skill.origin or f"{push.source}#{skill.name}", reading)
    for server, tools in push.tools.items():
        add_tools(tools, server, f"{push.source}#{server}", reading)
    for skipped in push.skipped:
        note = reading.fail if skipped.kind == "unreadable" else reading.ignore
        note(skipped.origin, skipped.reason)
    return reading


def push_of(reading: Reading, catalog: str) -> Push:
    """`reading` began from nothing, so it holds all of its content."""
    source = reading.source()
    skills: list[PushedSkill] = []
    tools: dict[str, list[Tool]] = {}
    for entry in source.entries:
        if entry.kind == "skill":
            skills.append(pushed_skill(entry, reading.blobs))
        else:
            item = entry.item(reading.blobs[entry.content])
            tools.setdefault(item.server or "", []).append(tool_of(item))
    return Push(
        catalog=catalog,
        source=source.name,
        skills=tuple(skills),
        tools={server: tuple(listed) for server, listed in tools.items()},
        skipped=source.skipped,
    )


def pushed_skill(entry: Entry, blobs: Mapping[str, bytes]) -> PushedSkill:
    item = entry.item(blobs[entry.content])
    files = {path: blob and decode_text(blobs[blob]) for path, blob in entry.files.items()}
    about = item.name, item.description, item.trigger, item.body
    return PushedSkill(*about, item.folder, files, entry.origin, entry.warning)


def _add_skill(skill: PushedSkill, origin: str, reading: Reading) -> None:
    if any(len(path) > _LONGEST_PATH for path in (skill.folder or "", *skill.resources)):
        raise TooLarge(f"a path of {skill.name!r} is over {_LONGEST_PATH:,} characters")
    _within_limit(skill.description + skill.trigger + skill.body, skill)
    if len(skill.resources) > MAX_RESOURCES:
        raise TooLarge(f"the skill {skill.name!r} has over {MAX_RESOURCES:,} files; send fewer")
    files: dict[str, str | None] = {}
    for written, text in skill.resources.items():
        path = PurePosixPath(written.replace("\\", "/"))
        if path.is_absolute() or not path.parts or any(part[0] == "." for part in path.parts):
            reading.ignore(origin, f"the file {written!r} is hidden, or outside the skill's folder")
        else:
            files[str(path)] = None if text is None else reading.store(_within_limit(text, skill))
    # A name is one line of a listing, and must not start another.
    name = " ".join(skill.name.split())
    if not name:
        raise InvalidInput("a skill's `name` is blank")
    item = Item(name, "skill", skill.description.strip(), skill.trigger, skill.body)
    entry = reading.entry(item, origin)
    reading.add(structs.replace(entry, folder=skill.folder, files=files, warning=skill.warning))


def _within_limit(text: str, skill: PushedSkill) -> bytes:
    content = text.encode()
    if len(content) > MAX_FILE_BYTES:
        raise TooLarge(
            f"{skill.name!r} is over the limit of 2 MiB for a skill or resource file; split it"
        )
    return content
