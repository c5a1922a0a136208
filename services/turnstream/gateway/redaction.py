"""What a read-only token never sees: hashes and vectors, from which a text can be guessed."""

import re
from typing import Any

import msgspec
from litestar.datastructures import MutableScopeHeaders
from litestar.types import ASGIApp, Message, Receive, Scope, Send

from turnstream.contract.codec import encode
from turnstream.contract.privacy import shareable

_EVENT_DATA = re.compile(rb"(?<=^data: ).*", re.MULTILINE)


def redacted(app: ASGIApp) -> ASGIApp:
    """`app` answers with JSON in one piece, or with server-sent events that are each whole."""

    async def answer(scope: Scope, receive: Receive, send: Send) -> None:
        headers = MutableScopeHeaders()

        async def sending(message: Message) -> None:
            nonlocal headers
            if message["type"] == "http.response.start":
                headers = MutableScopeHeaders.from_message(message)
                del headers["content-length"]
            elif message["type"] == "http.response.body" and (body := message["body"]):
                if headers["content-type"].startswith("text/event-stream"):
                    message["body"] = _EVENT_DATA.sub(lambda data: _redact_json(data[0]), body)
                else:
                    message["body"] = _redact_json(body)
            await send(message)

        await app(scope, receive, sending)

    return answer


def _redact_json(data: bytes) -> bytes:
    return encode(_redact(msgspec.json.decode(data), in_record=False))


def _redact(value: Any, *, in_record: bool) -> Any:
    """Outside a record, a key may be the name of a skill or an intent, such as `vector`."""
    if isinstance(value, list):
        return [_redact(each, in_record=in_record) for each in value]
    if not isinstance(value, dict):
        return value
    in_record = in_record or isinstance(value.get("event_id"), str)
    kept = shareable(value) if in_record else value
    return {name: _redact(each, in_record=in_record) for name, each in kept.items()}
