"""One POST to a receiver."""

import asyncio
import ssl
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Literal, NamedTuple
from urllib.parse import urlsplit

import httpx2

from turnstream.machine.network import is_loopback

_MOST_REPLY_BYTES = 65_536

Remedy = Literal["retry", "set_aside", "drop", "stop"]
"""`set_aside` is for a receiver that is up, and might take other records."""


class NotDelivered(Exception):
    """Its message is shown in `status`, so it holds no address and nothing that was sent."""

    def __init__(self, message: str, *, then: Remedy = "retry", retry_after: float = 0.0) -> None:
        super().__init__(message)
        self.then, self.retry_after = then, retry_after


class Reply(NamedTuple):
    status: int
    content_type: str
    body: bytes
    retry_after: float

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    @property
    def problem(self) -> str:
        redirect = ", a redirect, which is never followed" if 300 <= self.status < 400 else ""
        return f"it answered HTTP {self.status}{redirect}"


class Endpoint:
    def __init__(self, url: str, seconds: float, tls: ssl.SSLContext | None = None) -> None:
        self._url, self._seconds = url, seconds
        # A redirect is not followed: addresses come only from settings.
        self._http = httpx2.AsyncClient(
            headers={"user-agent": "turnstream", "accept-encoding": "identity"},
            verify=tls or True,
            follow_redirects=False,
            timeout=None,
            trust_env=not is_loopback(urlsplit(url).hostname or ""),
        )

    async def post(self, body: bytes, headers: dict[str, str]) -> Reply:
        """Raises `NotDelivered` if there is no answer."""
        request, answer = self._http.stream("POST", self._url, content=body, headers=headers), b""
        try:
            async with asyncio.timeout(self._seconds), request as response:
                async for chunk in response.aiter_raw():
                    if len(answer := answer + chunk) > _MOST_REPLY_BYTES:
                        break
        except TimeoutError:
            raise NotDelivered(f"it did not answer in {self._seconds:g} s") from None
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise NotDelivered(f"it cannot be reached ({type(error).__name__})") from None
        wait = _seconds_in(response.headers.get("retry-after", ""))
        return Reply(response.status_code, response.headers.get("content-type", ""), answer, wait)

    async def close(self) -> None:
        await self._http.aclose()


def _seconds_in(retry_after: str) -> float:
    """The header is a number of seconds, or a date."""
    with suppress(ValueError):
        return max(0.0, float(retry_after))
    with suppress(ValueError, OverflowError):
        then = parsedate_to_datetime(retry_after)
        then = then if then.tzinfo else then.replace(tzinfo=UTC)
        return max(0.0, (then - datetime.now(UTC)).total_seconds())
    return 0.0
