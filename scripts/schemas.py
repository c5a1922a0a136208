"""The files in schemas/, generated from the contract. `make schemas` writes them."""

import sys
from pathlib import Path
from typing import Any, Union

import msgspec

from scripts import asyncapi
from turnstream import registry
from turnstream.admin.backup import archive
from turnstream.contract.codec import encode
from turnstream.gateway.app import create_routes
from turnstream.gateway.openapi import describe
from turnstream.settings import Settings


def schema_files() -> dict[str, bytes]:
    specs = registry.specs(Settings())
    shapes: dict[str, Any] = {f"inbox-{spec.inbox}": spec.event_type for spec in specs}
    shapes["records"] = Union[tuple(kind for spec in specs for kind in spec.records)]  # noqa: UP007
    shapes["export"] = archive.Line
    documents = {f"{name}.schema.json": msgspec.json.schema(kind) for name, kind in shapes.items()}
    documents["asyncapi.json"] = asyncapi.describe(specs)
    documents["openapi.json"] = describe(create_routes(Settings()))
    return {name: msgspec.json.format(encode(each)) + b"\n" for name, each in documents.items()}


if __name__ == "__main__":
    for name, content in schema_files().items():
        Path(sys.argv[1], name).write_bytes(content)
