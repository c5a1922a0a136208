"""Calling a gateway: its errors come back as the classes that were raised there."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from time import monotonic
from typing import Any, TypeVar
from urllib.parse import urlsplit

import httpx2

from turnstream.contract.codec import decode
from turnstream.contract.errors import (
    ErrorReply,
    InvalidInput,
    NoAnswer,
    TooLarge,
    Unavailable,
    error_from,
)
from turnstream.machine.network import is_loopback
from turnstream.machine.running import running_at

T = TypeVar("T")

RETRY_PAUSES = (0.05, 0.25)
_CONNECT_SECONDS = 3.0
# A live stream has a heartbeat every few seconds.
_SILENCE_SECONDS = 30.0
# The gateway's own answer to a timeout says more than ours, so it gets the time to arrive.
_GRACE_SECONDS = 0.1


def check_url(url: str) -> None:
    try:
        parts = urlsplit(url)
        valid = parts.hostname and parts.port != 0 and not (parts.query or parts.fragment)
        httpx2.URL(url)
    except (ValueError, httpx2.InvalidURL):
        valid = False
    if not valid:
        raise InvalidInput(
            "that is not a gateway's URL, such as http://127.0.0.1:8400", code="invalid_setting"
        )


class Gateway:
    def __init__(self, url: str, token: str | None, home: Path) -> None:
        """With no `token`, the `up` of `home` lends its own, if `url` is its gateway."""
        self._url, self._token, self._home = url, token, home
        self._name = f"the gateway at {urlsplit(url).netloc.rpartition('@')[2]}"
        self._http: httpx2.AsyncClient | None = None

    async def call(
        self,
        method: str,
        path: str,
        shape: type[T],
        body: bytes | None = None,
        query: Mapping[str, Any] | None = None,
        *,
        seconds: float,
        pauses: Sequence[float] = RETRY_PAUSES,
    ) -> T:
        """In an outage the same bytes are sent again, after each of `pauses`."""
        deadline = monotonic() + seconds

        async def once() -> T:
            left = deadline - monotonic()
            connecting = httpx2.Timeout(None, connect=max(0.001, min(left, _CONNECT_SECONDS)))
            with self._reaching(path, query) as (http, target):
                async with asyncio.timeout(left + _GRACE_SECONDS):
                    reply = await http.request(method, content=body, timeout=connecting, **target)
            return self._read(reply, shape)

        for pause in pauses:
            try:
                return await once()
            except Unavailable:
                if monotonic() + pause >= deadline:
                    raise
            await asyncio.sleep(pause)
        return await once()

    async def events(
        self, path: str, query: Mapping[str, Any]
    ) -> AsyncIterator[httpx2.ServerSentEvent]:
        with self._reaching(path, query) as (http, target):
            async with http.sse(timeout=_SILENCE_SECONDS, **target) as source:
                if not source.response.is_success:
                    await source.response.aread()
                    self._read(source.response, ErrorReply)
                async for event in source:
                    yield event

    @contextmanager
    def _reaching(
        self, path: str, query: Mapping[str, Any] | None
    ) -> Iterator[tuple[httpx2.AsyncClient, dict[str, Any]]]:
        url, token = self._url.rstrip("/"), self._token
        # At each call, since `up` may have started, or stopped and left its port to anyone.
        if not token and (running := running_at(self._home, url)):
            url, token = running.gateway_url, running.token
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        params = {name: value for name, value in (query or {}).items() if value is not None}
        try:
            yield (
                self._http or self._open(),
                {"url": url + path, "params": params, "headers": headers},
            )
        except TimeoutError:
            raise NoAnswer(
                f"{self._name} did not answer in time; `turnstream status` shows why"
            ) from None
        except httpx2.HTTPError as error:
            cause = str(error) or type(error).__name__
            raise Unavailable(
                f"cannot reach {self._name} ({cause}); start it, or check its URL"
            ) from None

    def _read(self, response: httpx2.Response, shape: type[T]) -> T:
        status = response.status_code
        try:
            if response.is_success:
                return decode(response.content, shape)
            problem = decode(response.content, ErrorReply).error
        except InvalidInput:
            if status == TooLarge.status:
                raise TooLarge(f"a proxy before {self._name} refused a body this large") from None
            raise Unavailable(
                f"what answered for {self._name} is no turnstream gateway (HTTP {status}); "
                "check its URL, and that it is running"
            ) from None
        raise error_from(problem, status)

    def _open(self) -> httpx2.AsyncClient:
        on_loopback = is_loopback(urlsplit(self._url).hostname or "")
        self._http = httpx2.AsyncClient(
            headers={"Content-Type": "application/json"},
            # A proxy from the environment has its own loopback, and must not see a lent token.
            trust_env=not (on_loopback or running_at(self._home, self._url)),
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=20),
        )
        return self._http

    async def close(self) -> None:
        http, self._http = self._http, None
        if http:
            await http.aclose()
