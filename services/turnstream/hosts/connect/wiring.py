"""Deciding the gateway, the catalogue and the command that a host is given."""

import getpass
import shutil
import socket
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from turnstream.contract.catalog import DEFAULT_CATALOG
from turnstream.hosts.connect.configuration import Wiring
from turnstream.hosts.hooks import prompt_deadline
from turnstream.hosts.skills import HOSTS, project_catalog
from turnstream.machine import running
from turnstream.machine.network import is_loopback
from turnstream.settings import Settings
from turnstream.settings.hosts import HostSettings
from turnstream.skills.catalog.sources.mcp_config import read_servers


def wire(
    host: str,
    settings: Settings,
    project: Path | None,
    url: str | None,
    agent_id: str | None,
    catalog: str | None,
    sources: Mapping[str, Sequence[Any]],
) -> Wiring:
    """`sources` holds the values of --skills, --servers and --allow."""
    url, local = _gateway(settings, url)
    # A project that is given a catalogue or sources of its own uses exactly one catalogue.
    exact = project is not None and bool(catalog or any(sources.values()))
    if catalog is None:
        catalog = _catalog(host, url)
        catalog = project_catalog(catalog, project) if project and exact else catalog
    # A host's PATH is often not the shell's.
    program = shutil.which("turnstream", path=Path(sys.executable).parent) or "turnstream"
    home = f"--home={settings.home.absolute()}"

    arguments = ["mcp"]
    if host in HOSTS:
        arguments += [host] if exact else [host, "--per-project"]
    if not local:
        arguments.append(f"--url={url}")
    arguments += [f"--agent-id={agent_id or host}", f"--catalog={catalog}", home]
    arguments += [f"--{name}={value}" for name, values in sources.items() for value in values]

    options: dict[str, Any] = {
        "path": settings.hook_intent_path,
        "scoreUser": settings.hook_scores_user,
    }
    if local and settings.autostart:
        options["start"] = [program, "up", "--detach", "--resume", home]
    moved = [read_servers(file) for file in sources["servers"]]
    return Wiring(
        project=project,
        url=url,
        local=local,
        home=settings.home.absolute(),
        agent_id=agent_id or host,
        catalog=catalog,
        deadline=prompt_deadline(settings),
        program=program,
        arguments=[*arguments, *_changed_settings(settings)],
        variables=[name for servers in moved for name in servers.variables],
        longest_call=max((servers.longest_call for servers in moved), default=0),
        plugin_options=options,
    )


def _gateway(settings: Settings, url: str | None) -> tuple[str, bool]:
    """Its address, and whether it is the `up` of this home, which a host may start."""
    known = running.find_running(settings.home) or running.find_launch(settings.home)
    own = known.gateway_url if known else None
    if url is None and (own is None or settings.port != Settings.port):
        url = f"http://127.0.0.1:{settings.port}"
        return url, url == own or not (own or settings.redis_url)
    address = url or str(own)
    return address, address == own


def _catalog(host: str, address: str) -> str:
    if host not in HOSTS:
        return DEFAULT_CATALOG
    # People who share a gateway must not replace each other's skills.
    shared = not is_loopback(urlsplit(address).hostname or "")
    return f"{host}@{getpass.getuser()}.{socket.gethostname()}" if shared else host


def _changed_settings(settings: Settings) -> Iterator[str]:
    for name in (each.name for each in fields(HostSettings)):
        if (value := getattr(settings, name)) != getattr(HostSettings, name):
            yield f"--{name.replace('_', '-')}={str(value).lower() if value is False else value}"
