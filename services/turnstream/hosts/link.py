"""The stdio server's way to the pipeline. It starts a local `up`, and holds events in an outage."""

import asyncio
import logging
import sys
import time
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from subprocess import DEVNULL, PIPE
from typing import TypeVar

from turnstream.client import Client
from turnstream.contract.errors import (
    InboxFull,
    InvalidInput,
    NoAnswer,
    NotFound,
    TooLarge,
    TurnstreamError,
    Unauthorized,
    Unavailable,
)
from turnstream.machine import running
from turnstream.settings import Settings

T = TypeVar("T")
Work = Callable[[Client], Awaitable[T]]

MOST_HELD = 200
_RETRY_SECONDS = 2.0
_RESTART_SECONDS = 60.0
_SEND_SECONDS = 60.0
_PARTING_SECONDS = 2.0
# An event that fails in any other way would fail again, and hold up those behind it.
_PASSING = (Unavailable, NoAnswer, InboxFull, Unauthorized, TimeoutError)
_logger = logging.getLogger(__name__)


class Link:
    """A `local` link goes to this home's `up`. Any other goes to `url`, or else to Redis."""

    def __init__(self, settings: Settings, url: str | None, *, local: bool) -> None:
        # The local `up` lends its own token; any other that is set here is for another gateway.
        self._settings = replace(settings, token=None) if local else settings
        self._url, self._local = url, local
        self._clients: dict[str | None, Client] = {}
        self._outage: Unavailable | None = None
        self._retry_at = self._restart_at = 0.0
        self._starting: asyncio.Task[None] | None = None
        self._why_stopped = "turnstream is not running; start it with `turnstream up --detach`"
        self._held: deque[Work[object]] = deque(maxlen=MOST_HELD)
        self._sending: asyncio.Task[None] | None = None

    def wake(self) -> None:
        """Start the local `up` if it is stopped. Only what a user does calls this, not a retry."""
        wanted = self._local and self._settings.autostart and time.monotonic() >= self._restart_at
        if wanted and not self._is_starting() and not running.is_up(self._settings.home):
            self._starting = asyncio.create_task(self._start())

    def _is_starting(self) -> bool:
        return self._starting is not None and not self._starting.done()

    async def _start(self) -> None:
        options = ["--detach", "--resume", f"--home={self._settings.home}"]
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "turnstream", "up", *options),
            stdin=DEVNULL,
            stdout=DEVNULL,
            stderr=PIPE,
            start_new_session=True,
        )
        said = (await process.communicate())[1].decode(errors="replace").strip()
        if process.returncode:
            self._why_stopped = said.rpartition("\n")[2].removeprefix("error: ")
            self._restart_at = time.monotonic() + _RESTART_SECONDS

    def _client(self) -> Client:
        url, home = self._url, self._settings.home
        if self._local:
            if (note := running.find_running(home)) is None:
                starting = running.is_up(home) or self._is_starting()
                raise Unavailable("turnstream is starting" if starting else self._why_stopped)
            url = note.gateway_url
        if url not in self._clients:
            self._clients[url] = Client(url, settings=self._settings)
        return self._clients[url]

    async def ask(self, work: Work[T], seconds: float) -> T:
        """Any outage raises `Unavailable`, and for a moment afterwards at once."""
        if self._outage and time.monotonic() < self._retry_at:
            raise self._outage
        return await self._try(work, seconds)

    async def _try(self, work: Work[T], seconds: float) -> T:
        try:
            async with asyncio.timeout(seconds):
                result = await work(self._client())
        except (InvalidInput, NotFound, TooLarge):
            raise
        except (TurnstreamError, TimeoutError) as error:
            late = "is starting" if self._is_starting() else "did not answer in time"
            cause = error.message if isinstance(error, TurnstreamError) else f"turnstream {late}"
            if self._outage is None:
                _logger.warning("answering from this machine's files: %s", cause)
            self._outage = Unavailable(cause)
            self._retry_at = time.monotonic() + _RETRY_SECONDS
            raise self._outage from error
        self._outage = None
        return result

    def send(self, work: Work[object]) -> None:
        """In order, and again after an outage. When too many wait, the oldest is dropped."""
        self._held.append(work)
        if self._sending is None or self._sending.done():
            self._sending = asyncio.create_task(self._send_all())

    async def _send_all(self) -> None:
        while self._held:
            work = self._held[0]
            try:
                await self._try(work, _SEND_SECONDS)
            except TurnstreamError as error:
                if isinstance(error.__cause__, _PASSING):
                    await asyncio.sleep(_RETRY_SECONDS / 2)
                    continue
                _logger.warning("an event was refused: %s", error.message)
            if self._held[0] is work:
                self._held.popleft()

    async def sent(self, seconds: float) -> None:
        """Wait for what is held, unless there is an outage."""
        if self._sending and not self._outage:
            await asyncio.wait([self._sending], timeout=seconds)

    async def close(self) -> None:
        await self.sent(_PARTING_SECONDS)
        for task in filter(None, (self._sending, self._starting)):
            task.cancel()
            with suppress(asyncio.CancelledError):
                await task
        for client in self._clients.values():
            await client.close()
