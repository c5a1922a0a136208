"""MCP over stdio, on the host's machine. It goes on serving when the pipeline is unreachable."""

import asyncio
import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from mcp.server.stdio import stdio_server
from msgspec import structs

from turnstream.contract.catalog import Push
from turnstream.contract.errors import (
    InvalidInput,
    NotFound,
    TooLarge,
    TurnstreamError,
    Unavailable,
)
from turnstream.contract.limits import MAX_ID_CHARACTERS
from turnstream.contract.log import Accepted
from turnstream.contract.skills import Load, LoadResult, Search, SearchResult, Use
from turnstream.gateway.background import BackgroundTasks
from turnstream.hosts import tools
from turnstream.hosts.bridge import Call, Servers
from turnstream.hosts.local import LocalSources
from turnstream.hosts.pipeline import Pipeline
from turnstream.settings import Settings
from turnstream.skills.catalog.sources import read_local, source_name
from turnstream.skills.ranking import Options

T = TypeVar("T")

_RETRY_SECONDS = 5.0
_BY_WORDS = "turnstream is unreachable, so only this machine's sources were searched, by words."
_logger = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Setup:
    skills: Sequence[Path]
    servers: Sequence[Path]
    allow: Sequence[str]
    session_id: str
    agent_id: str | None
    catalog: str


async def serve(settings: Settings, pipeline: Pipeline, setup: Setup) -> None:
    """Until the host closes standard input."""
    bridge = Bridge(settings, pipeline, setup)
    offered = [tools.SEARCH, tools.LOAD, *([tools.CALL] if setup.servers else [])]
    server = tools.mcp_server(offered, bridge.answer)
    try:
        async with stdio_server() as (read, write):
            await server.run(read, write, server.create_initialization_options())
    finally:
        await bridge.close()


class Bridge:
    def __init__(self, settings: Settings, pipeline: Pipeline, setup: Setup) -> None:
        self._pipeline = pipeline
        self._setup = setup
        self._timeout = settings.mcp_timeout
        self._caller = {
            "session_id": setup.session_id,
            "agent_id": setup.agent_id,
            "catalog": setup.catalog,
        }
        self._servers = Servers(setup.servers, setup.allow, settings.mcp_server_timeout)
        self._retry_at = 0.0
        self._background = BackgroundTasks()
        # In the background, so that the host's own start never waits for a server's.
        self._local = asyncio.create_task(self._read(Options(settings.ranker, settings.synonyms)))
        self._pushing = asyncio.create_task(self._push())

    async def answer(self, _: tools.Context, tool: str, arguments: tools.Arguments) -> tools.Answer:
        if tool != tools.CALL.name:
            return await tools.search_or_load(self, tool, arguments, self._caller, self._timeout)
        call = tools.read_arguments(arguments, Call)
        call = structs.replace(call, name=call.name.removeprefix(f"mcp__{call.server}__"))
        try:
            result = await self._servers.call(call)
        except (Unavailable, InvalidInput):
            self._background.start(self._report(call, ok=False))
            raise
        self._background.start(self._report(call, ok=not result.is_error))
        return result

    async def search(self, search: Search) -> str:
        local = await asyncio.shield(self._local)
        if result := await self._ask(search, SearchResult, local):
            return result.text
        return f"{await asyncio.to_thread(local.search, search)}\n{_BY_WORDS}"

    async def load(self, load: Load) -> str:
        local = await asyncio.shield(self._local)
        result = await self._ask(load, LoadResult, local) or local.load(load)
        if (item := local.items.get(result.key)) and item.server:
            how = f'capability_call(server="{item.server}", name="{item.name}", arguments={{...}})'
            return result.text.replace(f"Call it as: {item.key}", f"Call it as: {how}", 1)
        return result.text

    async def _ask(self, event: Search | Load, reply: type[T], local: LocalSources) -> T | None:
        """None where the local sources must answer instead."""
        if time.monotonic() >= self._retry_at or not local.items:
            try:
                async with asyncio.timeout(self._timeout):
                    await self._pushed()
                    return await self._pipeline.ask(event, reply)
            except (InvalidInput, NotFound, TooLarge):
                raise
            except TurnstreamError as error:
                outage = error
            except TimeoutError:
                outage = Unavailable("turnstream did not answer in time; go on without it")
            if not local.items:
                raise outage
            _logger.warning("answering from local sources: %s", outage.message)
            self._retry_at = time.monotonic() + _RETRY_SECONDS
        return None

    async def _read(self, options: Options) -> LocalSources:
        skills, offered = await asyncio.gather(
            read_local(self._setup.skills), self._servers.tools()
        )
        return LocalSources(skills, offered, options)

    async def _push(self) -> TurnstreamError | None:
        setup, local = self._setup, await self._local
        if not (paths := [*setup.servers, *setup.skills]):
            return None
        source = f"mcp:{','.join(map(source_name, paths))}"[-MAX_ID_CHARACTERS:]
        skills = local.pushed_skills()
        try:
            await self._pipeline.push(
                Push(catalog=setup.catalog, source=source, skills=skills, tools=local.tools)
            )
        except TurnstreamError as error:
            return Unavailable(f"the local sources could not be synced: {error.message}")
        return None

    async def _pushed(self) -> None:
        if self._pushing.done() and self._pushing.result():
            self._pushing = asyncio.create_task(self._push())
        if failure := await asyncio.shield(self._pushing):
            raise failure

    async def _report(self, call: Call, *, ok: bool) -> None:
        fields = {**self._caller, "name": call.name, "server": call.server, "ok": ok}
        await self._pushed()
        await self._pipeline.ask(tools.read_arguments(fields, Use), Accepted)

    async def close(self) -> None:
        await self._background.close()
        self._local.cancel()
        self._pushing.cancel()
        await asyncio.gather(
            self._local, self._pushing, self._servers.close(), return_exceptions=True
        )
