"""MCP tools, as `tools/list` gives them."""

from collections.abc import Iterable
from typing import Any

import msgspec

from turnstream.contract.catalog import Tool
from turnstream.contract.codec import encode
from turnstream.contract.limits import MAX_FILE_BYTES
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


def read_tools(listed: Iterable[Any]) -> tuple[list[Tool], list[str]]:
    """The tools that a model may be offered, and why each of the others may not."""
    tools, problems = [], []
    for number, written in enumerate(listed, 1):
        try:
            tool = msgspec.convert(written, Tool)
            size = len(encode(tool))
        except (msgspec.ValidationError, RecursionError) as error:
            name = written.get("name") if isinstance(written, dict) else None
            named = f" ({name[:80]!r})" if isinstance(name, str) else ""
            problems.append(f"tool {number}{named} is not valid: {error}")
        except UnicodeError:
            problems.append(f"tool {number} holds half of a surrogate pair")
        else:
            if tool.app_only:
                problems.append(f"the tool {tool.name!r} is for its server's app, not for models")
            elif size > MAX_FILE_BYTES:
                problems.append(f"the tool {tool.name!r} is over the limit of 2 MiB")
            else:
                tools.append(tool)
    return tools, problems


def add_tools(listed: Iterable[Any], server: str, origin: str, reading: Reading) -> None:
    tools, problems = read_tools(listed)
    for problem in problems:
        reading.ignore(origin, problem)
    for tool in tools:
        reading.add(reading.entry(tool_item(tool, server), origin))


def tool_item(tool: Tool, server: str) -> Item:
    description = (tool.description or tool.title or "").strip()
    schema = encode(tool.input_schema or {}).decode()
    hints = tool.annotations or {}
    read_only = hints.get("readOnlyHint") is True
    return Item(
        tool.name,
        "mcp",
        description,
        body=schema,
        server=server,
        read_only=read_only,
        destructive=hints.get("destructiveHint") is True and not read_only,
    )


def tool_of(item: Item) -> Tool:
    hints = {"readOnlyHint": item.read_only, "destructiveHint": item.destructive}
    return Tool(item.name, item.description, None, msgspec.json.decode(item.body), hints)
