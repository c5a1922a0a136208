"""Catalogues: what a host pushes, and what a sync, a listing and a check report."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

DEFAULT_CATALOG = "default"
MAX_ITEMS = 50_000
MAX_FILE_BYTES = 2 * 1024 * 1024

Name = Annotated[str, Meta(min_length=1, max_length=256)]


class Skipped(Struct, frozen=True):
    """A file, folder or server that is not in the catalogue as it now stands, and why."""

    origin: str
    reason: str
    kind: Literal["ignored", "shadowed", "unreadable"] = "ignored"


class Tool(Struct, frozen=True):
    """A tool as an MCP server lists it."""

    name: Name
    description: str | None = None
    title: str | None = None
    input_schema: dict[str, Any] | None = field(default=None, name="inputSchema")
