"""The inboxes, the session streams and the feed, described in AsyncAPI 3.0."""

import inspect
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

import msgspec

from turnstream.log.service import Spec

_PARAMETERS = {
    "namespace": {"description": "The `namespace` setting.", "default": "ts"},
    "slot": {
        "description": "The partition in braces: crc32(session_id as UTF-8) % partitions.",
        "examples": ["{3}"],
    },
    "session_id": {"description": "The session's id."},
}


def describe(specs: Sequence[Spec]) -> dict[str, Any]:
    records = [kind for spec in specs for kind in spec.records]
    kinds = list(dict.fromkeys([*(kind for spec in specs for kind in spec.events), *records]))
    payloads, schemas = msgspec.json.schema_components(
        kinds, ref_template="#/components/schemas/{name}"
    )
    channels = {
        f"inbox-{spec.inbox}": _channel(
            f"inbox:{spec.inbox}", f"Events that wait for a {spec.name} worker.", spec.events
        )
        for spec in specs
    }
    inboxes = set(channels)
    channels["session"] = _channel("session:{session_id}", "One session's records.", records)
    channels["feed"] = _channel(
        "feed", "Every record of a partition, with the entry field `session_id`.", records
    )
    return {
        "asyncapi": "3.0.0",
        "info": {
            "title": "turnstream",
            "version": version("turnstream"),
            "description": "Each channel is a Redis stream. A message is an entry's field `data`.",
        },
        "defaultContentType": "application/json",
        "channels": channels,
        "operations": {
            name: {
                "action": "receive" if name in inboxes else "send",
                "channel": {"$ref": f"#/channels/{name}"},
            }
            for name in channels
        },
        "components": {
            "messages": {
                _tag(kind): {"summary": inspect.cleandoc(kind.__doc__ or ""), "payload": payload}
                for kind, payload in zip(kinds, payloads, strict=True)
            },
            "schemas": schemas,
        },
    }


def _channel(key: str, description: str, kinds: Sequence[type[msgspec.Struct]]) -> dict[str, Any]:
    address = f"{{namespace}}:{{slot}}:{key}"
    return {
        "address": address,
        "description": description,
        "parameters": {
            name: each for name, each in _PARAMETERS.items() if f"{{{name}}}" in address
        },
        "messages": {tag: {"$ref": f"#/components/messages/{tag}"} for tag in map(_tag, kinds)},
    }


def _tag(kind: type[msgspec.Struct]) -> str:
    return str(kind.__struct_config__.tag)
