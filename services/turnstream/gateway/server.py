"""Running the gateway."""

import asyncio
import socket
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn

from turnstream.contract.errors import InvalidInput
from turnstream.gateway.app import create_app
from turnstream.machine.network import is_loopback, listen
from turnstream.settings import Settings

_GRACE_SECONDS = 3


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, stop: asyncio.Event) -> None:
        super().__init__(config)
        self._stop = stop

    async def on_tick(self, counter: int) -> bool:
        return self._stop.is_set() or await super().on_tick(counter)

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Signals belong to the command, which may have more than the gateway to stop."""
        yield


def bind(settings: Settings) -> socket.socket:
    if not settings.token and not is_loopback(settings.host):
        raise InvalidInput(
            f"the gateway would be open to anyone on {settings.host}; set `token`",
            code="invalid_setting",
        )
    if not settings.token and settings.require_token:
        raise InvalidInput(
            "the gateway would be open to every account on this machine; set TURNSTREAM_TOKEN, "
            "such as to the output of `openssl rand -hex 24`, or pass --no-require-token",
            code="invalid_setting",
        )
    return listen(settings.host, settings.port, "port")


async def serve(settings: Settings, listener: socket.socket, stop: asyncio.Event) -> None:
    config = uvicorn.Config(
        create_app(settings, stop),
        interface="asgi3",
        log_config=None,
        # A path holds ids and a query may hold a token.
        access_log=False,
        server_header=False,
        ws="none",
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    await _Server(config, stop).serve([listener])
