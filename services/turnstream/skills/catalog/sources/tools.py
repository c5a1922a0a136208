"""MCP tools, as `tools/list` gives them."""

from collections.abc import Iterable
from typing import Any

import msgspec

from turnstream.contract.catalog import Tool
from turnstream.contract.codec import encode
from turnstream.skills.catalog.item import Item
from turnstream.skills.catalog.sources.reading import Reading


def saved_tools(document: Any) -> list[Any] | None:
    """The tools of a saved result: alone, as the result, or within its JSON-RPC reply."""
    for wrapper in ("result", "tools"):
        if isinstance(document, dict):
            document = document.get(wrapper, document)
    if isinstance(document, list) and not any(_is_plugin_row(row) for row in document):
        return document
    return None


def _is_plugin_row(row: Any) -> bool:
    return isinstance(row, dict) and not row.keys().isdisjoint(("id", "insert", "config"))


def add_tools(tools: Iterable[Any], server: str, origin: str, reading: Reading) -> None:
    for number, listed in enumerate(tools, 1):
        try:
            entry = reading.entry(tool_item(msgspec.convert(listed, Tool), server), origin)
        except msgspec.ValidationError as error:
            reading.ignore(origin, f"tool {number} is not a tool: {error}")
        except UnicodeError:
            reading.ignore(origin, f"tool {number} holds half of a surrogate pair")
        else:
            reading.add(entry)


def tool_item(tool: Tool, server: str) -> Item:
    description = (tool.description or tool.title or "").strip()
    schema = encode(tool.input_schema or {}).decode()
    return Item(tool.name, "mcp", description, body=schema, server=server)
