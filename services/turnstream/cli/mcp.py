"""The MCP server that a host starts on its own machine."""

import os
from collections.abc import Sequence
from contextlib import AsyncExitStack
from typing import Annotated

from cyclopts import Parameter

from turnstream.cli.host_options import Paths, check_ids, existing, gateway_url
from turnstream.cli.logs import configure_logs
from turnstream.client import Client
from turnstream.contract.catalog import DEFAULT_CATALOG
from turnstream.contract.errors import InvalidInput
from turnstream.hosts.bridge import NESTED_VARIABLE
from turnstream.hosts.pipeline import Pipeline, ThroughGateway, ThroughRedis
from turnstream.hosts.stdio import Setup, serve
from turnstream.log.publish import new_id
from turnstream.settings import load_settings


async def mcp(
    *,
    skills: Paths = (),
    servers: Paths = (),
    allow: Annotated[Sequence[str], Parameter(negative=())] = (),
    url: str | None = None,
    agent_id: str | None = None,
    catalog: str = DEFAULT_CATALOG,
    session_id: str | None = None,
) -> None:
    """Serve capability_search and capability_load to one host, over standard input and output.

    Parameters
    ----------
    skills
        A folder of skills to sync, and to search by words in an outage. May be repeated.
    servers
        An MCP configuration, whose tools are synced and run by capability_call. May be repeated.
    allow
        SERVER or SERVER/TOOL, where * matches anything. Only these are offered. May be repeated.
    url
        A gateway to use. By default it goes straight to Redis, as other commands do.
    session_id
        By default, each run is a session of its own.
    """
    settings = load_settings()
    configure_logs("mcp", settings.log_level)
    if allow and not servers:
        raise InvalidInput("--allow narrows what --servers offers; name the servers' file too")
    if NESTED_VARIABLE in os.environ:
        skills = servers = ()
    session_id = session_id or f"mcp-{new_id()}"
    check_ids(session_id=session_id, agent_id=agent_id, catalog=catalog)
    setup = Setup(
        skills=existing("--skills", skills),
        servers=existing("--servers", servers),
        allow=allow,
        session_id=session_id,
        agent_id=agent_id,
        catalog=catalog,
    )
    async with AsyncExitStack() as stack:
        pipeline: Pipeline
        if url:
            pipeline = ThroughGateway(gateway_url(url), settings.token)
            await stack.enter_async_context(pipeline.http)
        else:
            pipeline = ThroughRedis(await stack.enter_async_context(Client(settings=settings)))
        await serve(settings, pipeline, setup)
