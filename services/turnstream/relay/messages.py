"""What an entry of the feed becomes on its way out."""

from hashlib import blake2b
from typing import Any

import msgspec

from turnstream.contract.privacy import shareable
from turnstream.contract.relay import SESSION_TROUBLED
from turnstream.log.feed import shown
from turnstream.log.streams import Entry

Record = dict[str, Any]
"""A record with its `id` and `session_id`."""

_OF_THE_CAUSE = (
    "id",
    "session_id",
    "time",
    "user_id",
    "agent_id",
    "tags",
    "traceparent",
    "occurred",
    "past",
)


def messages_of(entry: Entry) -> list[Record]:
    """The record, and one more if it made its session troubled. None if no commit wrote it."""
    try:
        record = shareable(shown(entry))
    except (KeyError, TypeError, UnicodeError, msgspec.DecodeError):
        return []
    if not {"type", "time"} <= record.keys():
        return []
    if "trouble" not in record:
        return [record]
    cause = {name: record[name] for name in _OF_THE_CAUSE if name in record}
    return [record, {"type": SESSION_TROUBLED, **cause, **record["trouble"]}]


def delivery_id(record: Record) -> str:
    """The same at every try, on every replica and for every receiver."""
    parts = (record.get(name) for name in ("session_id", "id", "event_id", "type"))
    return "msg_" + blake2b(repr(tuple(parts)).encode(), digest_size=16).hexdigest()
