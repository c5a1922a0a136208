"""Keeping the offer current: files are read again when they change, and tools listed again."""

import asyncio
import logging

from turnstream.contract.errors import TurnstreamError
from turnstream.hosts.bridge.servers import Servers
from turnstream.hosts.claude_code import last_window
from turnstream.hosts.folders import Found, skills_under, stamp_of, walk
from turnstream.hosts.link import Link
from turnstream.hosts.offer import Offer, Setup, find_skills, read_offer
from turnstream.settings import Settings

_logger = logging.getLogger(__name__)


class Inventory:
    def __init__(self, settings: Settings, setup: Setup, link: Link) -> None:
        self._settings, self._setup, self._link = settings, setup, link
        self.servers = Servers(setup.servers, setup.allow, settings.mcp_server_timeout, self._list)
        self._reading = asyncio.Lock()
        self._last: tuple[object, Offer] | None = None
        self._list()

    def _list(self) -> None:
        """In the background, so that the host never waits for a server's start."""
        self._listing = asyncio.create_task(self.servers.tools())
        self._syncing = asyncio.create_task(self._sync())

    async def _sync(self) -> None:
        try:
            self._link.send((await self.current()).pushed)
        except TurnstreamError as error:
            _logger.warning("this machine's skills were not synced: %s", error.message)

    async def current(self, *, with_tools: bool = True) -> Offer:
        """Without `with_tools`, it does not wait for servers that are still listing theirs."""
        listing = self._listing
        if with_tools:
            await asyncio.shield(listing)
        async with self._reading:
            if not listing.done() and self._last:
                return self._last[1]
            tools = listing.result() if listing.done() else None
            found, stamp = await asyncio.to_thread(self._survey)
            if self._last is None or self._last[0] != (stamp, tools):
                offer = await read_offer(
                    self._settings, self._setup, found, tools, self.servers.instructions
                )
                self._last = (stamp, tools), offer
            return self._last[1]

    def _survey(self) -> tuple[Found, object]:
        """Cheap enough for every prompt, so a change to a skill or a setting counts at once."""
        setup = self._setup
        found = find_skills(setup)
        files = [*found.files.values(), *setup.skills]
        for folder in setup.skills:
            files += [*walk(folder, 0), *skills_under(folder)]
        if setup.host == "codex":
            files += [path.parent / "agents/openai.yaml" for path in files]
        return found, (found, list(map(stamp_of, files)), last_window(self._settings.home))

    async def close(self) -> None:
        self._syncing.cancel()
        self._listing.cancel()
        await asyncio.gather(self._listing, self.servers.close(), return_exceptions=True)
