"""Delivering one record at a time, signed as Standard Webhooks."""

import difflib
from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from http import HTTPStatus

import standardwebhooks

from turnstream.contract.codec import encode
from turnstream.contract.errors import InvalidInput
from turnstream.contract.relay import SESSION_TROUBLED
from turnstream.relay.http import Endpoint, NotDelivered, Remedy, Reply
from turnstream.relay.messages import Record, delivery_id
from turnstream.relay.sender import Sender
from turnstream.settings.relay import Webhook

_TROUBLE, _EVERYTHING = "trouble", "*"
# These may be about one record. Any other status is about the receiver as a whole.
_REFUSALS = frozenset({400, 409, 413, 422, 500})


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


class WebhookSender(Sender):
    endpoint: Endpoint

    def __init__(self, name: str, webhook: Webhook, seconds: float) -> None:
        super().__init__(name, Endpoint(webhook.url, seconds))
        self._types = {SESSION_TROUBLED if each == _TROUBLE else each for each in webhook.on}
        self._signer = standardwebhooks.Webhook(webhook.secret)

    def wants(self, record: Record) -> bool:
        chosen = _EVERYTHING in self._types or record["type"] in self._types
        return chosen and not record.get("past")

    async def _send(self, records: Sequence[Record]) -> None:
        for record in records:
            reply = await self._post(record)
            if reply.status == HTTPStatus.GONE:
                advice = "so nothing more is sent to it until the relay is restarted"
                raise NotDelivered(f"{reply.problem}, {advice}", then="stop")
            if not reply.ok:
                refused = reply.status in _REFUSALS and not reply.retry_after
                then: Remedy = "set_aside" if refused else "retry"
                raise NotDelivered(reply.problem, then=then, retry_after=reply.retry_after)

    async def _post(self, record: Record) -> Reply:
        made = datetime.fromtimestamp(record["time"] / 1000, UTC).isoformat(timespec="milliseconds")
        body = encode({"type": record["type"], "timestamp": made, "data": record})
        message_id, now = delivery_id(record), datetime.now(UTC)
        headers = {
            "content-type": "application/json",
            "webhook-id": message_id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": self._signer.sign(message_id, now, body.decode()),
        }
        return await self.endpoint.post(body, headers)
