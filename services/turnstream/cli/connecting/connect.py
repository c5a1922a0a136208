"""Connecting a host, and disconnecting it."""

import textwrap
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from turnstream.cli.common import Json, counted, plain, print_json
from turnstream.cli.connecting.host_options import Flag, Paths, check_ids, existing, gateway_url
from turnstream.contract.errors import InvalidInput
from turnstream.contract.hosts import Connection, Step
from turnstream.hosts.connect.changes import Change, Connections
from turnstream.hosts.connect.configuration import FILES, Wiring, dsh_file, dsh_rows
from turnstream.hosts.connect.entries import has_ours
from turnstream.hosts.connect.steps import MOVED_SERVERS, NOTES, file_steps, shown
from turnstream.hosts.connect.wiring import wire
from turnstream.hosts.offer import Setup, find_skills, read_offer
from turnstream.hosts.skills import HOSTS
from turnstream.machine import running
from turnstream.settings import Settings, load_settings
from turnstream.skills.catalog.listing import savings
from turnstream.skills.catalog.savings import dsh_savings
from turnstream.skills.catalog.sources import read_local

Host = Literal["dsh", "claude-code", "codex", "mcp"]


async def connect(
    host: Host,
    /,
    *,
    write: Flag = False,
    project: Flag = False,
    agent_id: str | None = None,
    catalog: str | None = None,
    url: str | None = None,
    skills: Paths = (),
    servers: Paths = (),
    allow: Annotated[Sequence[str], Parameter(negative=())] = (),
    json: Json = False,
) -> None:
    """Connect a host on this machine. Without --write, it only prints the configuration.

    Parameters
    ----------
    write
        Merge it into the host's own files. It is safe to repeat, and `disconnect` undoes it.
    project
        Connect only the project in this folder. By default, all of this user's are connected.
    agent_id
        Whose warm set this host builds up. By default, the host's name.
    catalog
        The catalogue to fill and search. By default, Claude Code and Codex each get their own.
    url
        The gateway as the host reaches it. By default, the `up` on this machine.
    skills
        A folder of skills to route, besides the host's own. May be repeated.
    servers
        An MCP configuration whose tools are to be routed too. May be repeated.
    allow
        SERVER or SERVER/TOOL, where * matches anything. Only these are offered. May be repeated.
    """
    settings, folder = load_settings(), _project(host, project)
    check_ids(agent_id=agent_id, catalog=catalog)
    if write and host == "mcp":
        raise InvalidInput("--write knows the files of claude-code, codex and dsh; leave it out")
    if host == "dsh" and (skills or servers):
        raise InvalidInput("DSH's plugin routes DSH's own skills and servers; add them to DSH")
    if allow and not servers:
        raise InvalidInput("--allow narrows what --servers offers; name the servers' file too")
    skills, servers = existing("--skills", skills), existing("--servers", servers)
    sources = {"skills": skills, "servers": servers, "allow": allow}
    wiring = wire(host, settings, folder, url and gateway_url(url), agent_id, catalog, sources)
    notes = [*NOTES[host], *[MOVED_SERVERS] * bool(servers), *_notes(host, settings, wiring)]
    notes.append(await _about_savings(host, settings, skills))
    if write:
        connections = Connections(settings.home)
        if host == "dsh":
            changes = connections.connect_dsh(dsh_file(), dsh_rows(wiring))
        else:
            changes = connections.connect(FILES[host](wiring))
        if wiring.local and running.find_launch(settings.home) is None:
            running.remember_launch(settings.home, url=wiring.url)
        steps = _changed(changes, "Nothing changed: it was connected in this way already.")
    else:
        steps = file_steps(host, wiring)
        notes += ["Run this again with --write to have it merged for you."] * (host != "mcp")
    steps += map(Step, notes)
    if json:
        print_json(Connection(host, wiring.url, wiring.agent_id, wiring.catalog, steps))
    else:
        # Prose is commented, so that DSH's whole output is one YAML file.
        _print(steps, "" if write else "# ")


def disconnect(host: Literal["dsh", "claude-code", "codex"], /, *, project: Flag = False) -> None:
    """Take out of a host's files what `connect` put there. Your sessions and catalogues stay.

    Parameters
    ----------
    project
        Disconnect the project in this folder, which was connected with --project.
    """
    connections = Connections(load_settings().home)
    wiring = Wiring(project=_project(host, project))
    if host == "dsh":
        changes = connections.disconnect_dsh(dsh_file())
    else:
        changes = connections.disconnect(FILES[host](wiring))
    whose = "this project" if project else "this user"
    steps = _changed(changes, f"Nothing changed: {host} was not connected for {whose}.")
    _print([*steps, *map(Step, _about_project(host, wiring))], "")


def _project(host: str, wanted: bool) -> Path | None:
    if wanted and host not in HOSTS:
        raise InvalidInput(f"{host} has no configuration for one project; leave out --project")
    return Path.cwd() if wanted else None


def _notes(host: str, settings: Settings, wiring: Wiring) -> Iterator[str]:
    launch = running.find_launch(settings.home)
    if not wiring.local:
        yield "Export the gateway's token as TURNSTREAM_TOKEN where the host runs."
    if wiring.local and launch and launch.skills and host in HOSTS:
        yield "This host gets the skills of `up --skills` only if you name them here with --skills."
    yield from _about_project(host, wiring)
    if host != "mcp":
        yield f"To undo, run `turnstream disconnect {host}{' --project' * bool(wiring.project)}`."


def _about_project(host: str, wiring: Wiring) -> Iterator[str]:
    if host in FILES and wiring.project is None and Path.cwd() != Path.home():
        with suppress(InvalidInput):
            files = FILES[host](Wiring(project=Path.cwd()))
            if any(has_ours(Change.of(path).document()) for path in files):
                remove = f"`turnstream disconnect {host} --project` removes it"
                yield f"This project has a connection of its own; {remove}."


async def _about_savings(host: str, settings: Settings, folders: Sequence[Path]) -> str:
    if host in HOSTS:
        setup = Setup(host=host, project=Path.cwd(), skills=folders, catalog=host)
        push = (await read_offer(settings, setup, find_skills(setup), {})).push
        assert push and push.prompt_tokens
        count, tokens = len(push.skills), push.prompt_tokens
    else:
        usual = [Path(".dsh"), Path(".agents"), dsh_file().parent, Path.home() / ".agents"]
        usual = [root / "skills" for root in usual if host == "dsh" and (root / "skills").is_dir()]
        found = await read_local(folders or usual)
        items, entries = found.items.values(), found.entries.values()
        count, tokens = len(items), dsh_savings(items) if host == "dsh" else savings(entries)
    if not count:
        return "No skills were found here yet."
    net = f"a saving of {tokens.saved:,}" if tokens.saved else "so there is no saving yet"
    return (
        f"Estimate: listing the {counted(count, 'skill')} here takes {tokens.native:,} tokens of "
        f"each request. Routed, they take about {tokens.routed:,}, {net}."
    )


def _changed(changes: Sequence[Change], otherwise: str) -> list[Step]:
    steps = [Step("", shown(c.path), "\n".join(map(plain, c.lines))) for c in changes]
    return steps or [Step(otherwise)]


def _print(steps: Sequence[Step], mark: str) -> None:
    paragraphs = []
    for step in steps:
        lines = textwrap.wrap(step.says, 96, break_on_hyphens=False, break_long_words=False)
        lines += [f"In {step.file}:"] if step.file else []
        paragraphs.append("\n".join([*(mark + line for line in lines), *filter(None, [step.text])]))
    print("\n\n".join(paragraphs))
