"""Delivering one record at a time, signed as Standard Webhooks."""

import asyncio
import difflib
from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from urllib.parse import urlsplit

import httpx2
import standardwebhooks

from turnstream.contract.codec import encode
from turnstream.contract.errors import InvalidInput
from turnstream.contract.relay import SESSION_TROUBLED
from turnstream.machine.network import is_loopback
from turnstream.relay.messages import Record, delivery_id
from turnstream.relay.receivers import NotDelivered, Receiver
from turnstream.settings.relay import Webhook

_TROUBLE, _EVERYTHING = "trouble", "*"
# These may be about one record. Any other status is about the receiver as a whole.
_REFUSALS = frozenset({400, 409, 413, 422, 500})
_MOST_REPLY_BYTES = 65_536


def check_types(webhook: Webhook, record_types: Collection[str]) -> None:
    """A misspelt type would otherwise deliver nothing, silently."""
    known = sorted({_TROUBLE, _EVERYTHING, SESSION_TROUBLED, *record_types})
    for name in webhook.on:
        if name not in known:
            nearest = difflib.get_close_matches(name, known, n=1)
            advice = f"did you mean `{nearest[0]}`?" if nearest else f"use {', '.join(known)}"
            raise InvalidInput(
                f"`{name}` in a webhook's `on` is no record type; {advice}", code="invalid_setting"
            )


class WebhookReceiver(Receiver):
    def __init__(self, name: str, webhook: Webhook, seconds: float) -> None:
        super().__init__(name)
        self._url, self._seconds = webhook.url, seconds
        self._types = {SESSION_TROUBLED if each == _TROUBLE else each for each in webhook.on}
        self._signer = standardwebhooks.Webhook(webhook.secret)
        # A redirect is not followed: addresses come only from settings.
        self._http = httpx2.AsyncClient(
            follow_redirects=False,
            timeout=None,
            trust_env=not is_loopback(urlsplit(webhook.url).hostname or ""),
        )

    def wants(self, record: Record) -> bool:
        return _EVERYTHING in self._types or record["type"] in self._types

    async def send(self, records: Sequence[Record]) -> None:
        for record in records:
            await self._send_one(record)

    async def _send_one(self, record: Record) -> None:
        try:
            async with asyncio.timeout(self._seconds):
                response = await self._post(record)
        except TimeoutError:
            raise NotDelivered(f"it did not answer in {self._seconds:g} s") from None
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise NotDelivered(f"it cannot be reached ({type(error).__name__})") from None
        if not response.is_success:
            wait = _seconds_in(response.headers.get("retry-after", ""))
            refused = response.status_code in _REFUSALS and not wait
            message = f"it answered HTTP {response.status_code}"
            raise NotDelivered(message, retry_after=wait, refused=refused)

    async def _post(self, record: Record) -> httpx2.Response:
        made = datetime.fromtimestamp(record["time"] / 1000, UTC).isoformat(timespec="milliseconds")
        body = encode({"type": record["type"], "timestamp": made, "data": record})
        message_id, now = delivery_id(record), datetime.now(UTC)
        headers = {
            "content-type": "application/json",
            "user-agent": "turnstream",
            "webhook-id": message_id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": self._signer.sign(message_id, now, body.decode()),
        }
        async with self._http.stream("POST", self._url, content=body, headers=headers) as response:
            # Only the status matters, but a connection is reused only once its reply is read.
            async for _ in response.aiter_raw():
                if response.num_bytes_downloaded > _MOST_REPLY_BYTES:
                    break
        return response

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
