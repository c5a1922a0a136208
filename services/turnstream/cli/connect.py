"""Printing a host's configuration."""

import shutil
import sys
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from turnstream.cli.common import Json, counted, print_json
from turnstream.cli.host_options import Paths, check_ids, existing, gateway_url
from turnstream.contract.catalog import DEFAULT_CATALOG
from turnstream.contract.hosts import Connection, Step
from turnstream.hosts.configuration import STEPS, Wiring
from turnstream.hosts.hooks import prompt_deadline
from turnstream.log.running import find_running
from turnstream.settings import Settings, load_settings
from turnstream.skills.catalog.entries import Entry
from turnstream.skills.catalog.listing import savings
from turnstream.skills.catalog.sources import read_local
from turnstream.skills.catalog.sources.mcp_config import read_servers

Host = Literal["dsh", "claude-code", "codex", "mcp"]

# In the order in which each host lets them win a name.
_SKILL_FOLDERS: dict[Host, Sequence[str]] = {
    "dsh": (".dsh/skills", ".agents/skills", "~/.dsh/skills", "~/.agents/skills"),
    "claude-code": (".claude/skills", "~/.claude/skills"),
    "codex": (".agents/skills", "~/.agents/skills", "~/.codex/skills"),
    "mcp": (),
}


async def connect(
    host: Host,
    /,
    *,
    agent_id: str | None = None,
    catalog: str = DEFAULT_CATALOG,
    url: str | None = None,
    skills: Paths = (),
    servers: Paths = (),
    json: Json = False,
) -> None:
    """Print a host's configuration, ready to paste. Run it in the project, on the host's machine.

    Parameters
    ----------
    agent_id
        Whose warm set this host builds up. By default, the host's name.
    url
        The gateway as the host reaches it. By default, that of the running `up`.
    skills
        A folder of skills to route. By default, the host's own folders. May be repeated.
    servers
        An MCP configuration whose tools are to be routed too. May be repeated.
    """
    settings, agent_id = load_settings(), agent_id or host
    check_ids(agent_id=agent_id, catalog=catalog)
    usual = [path for name in _SKILL_FOLDERS[host] if (path := Path(name).expanduser()).is_dir()]
    folders, files = existing("--skills", skills or usual), existing("--servers", servers)
    for file in files:
        read_servers(file)
    entries = list((await read_local(folders)).entries.values())
    wiring = Wiring(
        url=gateway_url(url or _own_url(settings)),
        agent_id=agent_id,
        catalog=catalog,
        has_token=bool(settings.token),
        deadline=prompt_deadline(settings),
        # A host's PATH is often not the shell's.
        program=shutil.which("turnstream", path=Path(sys.executable).parent) or "turnstream",
        skill_folders=folders,
        skill_names=[Path(entry.folder or entry.key).name for entry in entries],
        server_files=files,
    )
    steps = [*STEPS[host](wiring), _about_token(settings), _about_savings(entries)]
    if json:
        print_json(Connection(host, wiring.url, agent_id, catalog, steps))
    else:
        print("\n\n".join(map(_written, steps)))


def _own_url(settings: Settings) -> str:
    running = find_running(settings.home) if settings.port == Settings.port else None
    url = running.gateway_url if running else f"http://127.0.0.1:{settings.port}"
    return url.replace("//0.0.0.0:", "//127.0.0.1:")


def _about_token(settings: Settings) -> Step:
    if settings.token:
        return Step("Export TURNSTREAM_TOKEN where the host runs.")
    return Step("If the gateway has a token, export TURNSTREAM_TOKEN and run this again.")


def _about_savings(entries: Sequence[Entry]) -> Step:
    if not entries:
        return Step("No skills were found here. Name a folder of them with --skills.")
    tokens = savings(entries)
    net = f"a net saving of {tokens.saved:,}" if tokens.saved else "so there is no saving yet"
    return Step(
        f"Estimate: listing {counted(len(entries), 'skill')} in full takes {tokens.native:,} "
        f"tokens of each prompt. What turnstream adds takes up to {tokens.routed:,}, {net}."
    )


def _written(step: Step) -> str:
    """Prose is commented, so that DSH's whole output is one YAML file."""
    lines = textwrap.wrap(step.says, 96, break_on_hyphens=False, break_long_words=False)
    lines += [f"In {step.file}:"] if step.file else []
    return "\n".join([*(f"# {line}" for line in lines), *filter(None, [step.text])])
