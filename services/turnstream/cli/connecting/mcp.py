"""The MCP server that a host starts on its own machine."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from turnstream.cli.connecting.host_options import Flag, Paths, check_ids, existing, gateway_url
from turnstream.cli.running.logs import configure_logs
from turnstream.contract.catalog import DEFAULT_CATALOG
from turnstream.contract.errors import InvalidInput
from turnstream.hosts.bridge.servers import NESTED_VARIABLE
from turnstream.hosts.link import Link
from turnstream.hosts.offer import Setup
from turnstream.hosts.stdio import serve
from turnstream.machine import running
from turnstream.settings import Settings, load_settings


async def mcp(
    host: Literal["claude-code", "codex"] | None = None,
    /,
    *,
    skills: Paths = (),
    servers: Paths = (),
    allow: Annotated[Sequence[str], Parameter(negative=())] = (),
    url: str | None = None,
    agent_id: str | None = None,
    catalog: str | None = None,
    per_project: Flag = False,
    session_id: str | None = None,
) -> None:
    """Serve capability_search and capability_load to one host, over standard input and output.

    Parameters
    ----------
    host
        Offer this host's own skills, by its rules, and answer its hooks.
    skills
        A folder of skills to sync, and to search by words in an outage. May be repeated.
    servers
        An MCP configuration, whose tools are synced and run by capability_call. May be repeated.
    allow
        SERVER or SERVER/TOOL, where * matches anything. Only these are offered. May be repeated.
    url
        A gateway to use. By default it uses --redis-url, or else the `up` on this machine.
    catalog
        By default, the host's name, or `default` when no host is named.
    per_project
        Give a project with skills or rules of its own a catalogue of its own.
    session_id
        By default, the host's. If the host tells none, each run is a session of its own.
    """
    url = url and gateway_url(url)
    settings, local = _settings(url, in_any_project=host is not None)
    configure_logs("mcp", settings.log_level)
    if allow and not servers:
        raise InvalidInput("--allow narrows what --servers offers; name the servers' file too")
    if per_project and not host:
        raise InvalidInput("--per-project follows a host's own skills; name claude-code or codex")
    nested = NESTED_VARIABLE in os.environ
    check_ids(session_id=session_id, agent_id=agent_id, catalog=catalog)
    if host:
        # The host's own skills must not go missing because another folder has.
        skills, servers = (
            [path for path in paths if path.expanduser().exists()] for paths in (skills, servers)
        )
    setup = Setup(
        host=None if nested else host,
        per_project=per_project,
        project=Path.cwd(),
        skills=() if nested else existing("--skills", skills),
        servers=() if nested else existing("--servers", servers),
        allow=allow,
        session_id=session_id,
        agent_id=agent_id or host,
        catalog=catalog or host or DEFAULT_CATALOG,
    )
    await serve(settings, Link(settings, url, local=local and not nested), setup)


def _settings(url: str | None, *, in_any_project: bool) -> tuple[Settings, bool]:
    """The settings, and whether they are those of the `up` on this machine.

    A host starts this in whatever repository the user opens, whose turnstream.toml is not to be
    trusted with the user's prompts.
    """
    with _variables(running.variables_of(None) if in_any_project else {}):
        own = load_settings()
    launch = running.find_launch(own.home)
    if url:
        local = launch is not None and launch.gateway_url == url
    else:
        elsewhere = own.redis_url or own.namespace
        local = not elsewhere and (in_any_project or launch is not None)
    if not (local and launch):
        return own, local
    with _variables(running.variables_of(launch)):
        return load_settings(home=str(own.home)), True


@contextmanager
def _variables(variables: Mapping[str, str]) -> Iterator[None]:
    """Only for a moment: the servers that are started later must get the host's environment."""
    before = dict(os.environ)
    os.environ.update(variables)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)
