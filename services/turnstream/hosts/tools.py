"""The MCP tools that stand in a prompt for every skill and tool, and the server around them."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from importlib.metadata import version
from typing import Any, TypeVar

import mcp_types as types
from mcp.server import Server, ServerRequestContext

from turnstream.contract.codec import decode, encode
from turnstream.contract.errors import NotFound, TurnstreamError
from turnstream.contract.skills import Load, Search

T = TypeVar("T")
Arguments = Mapping[str, Any]
Context = ServerRequestContext[Any, Any]
Result = types.CallToolResult | types.InputRequiredResult
Answer = str | Result

_STRING = {"type": "string"}
_BOOLEAN = {"type": "boolean"}
_READS = types.ToolAnnotations(read_only_hint=True)
# Claude Code would otherwise show only their names, behind its own tool search.
_ALWAYS_LOADED = {"anthropic/alwaysLoad": True}

SEARCH = types.Tool(
    name="capability_search",
    description=(
        "Search the installed skills (tested instructions for a kind of task) and tools. Most are "
        "not listed in your prompt, so one may well exist for what you are about to do. Search "
        "first, before you improvise a procedure, write a script or say that you cannot: it is "
        "instant, and says so when nothing fits. Give the task in a few words, in any language."
    ),
    input_schema={
        "type": "object",
        "properties": {
            "query": _STRING,
            "scope": {"type": "string", "enum": ["all", "skill", "mcp"]},
            "names_only": _BOOLEAN,
            "session_id": _STRING,
        },
        "required": ["query"],
    },
    annotations=_READS,
    _meta=_ALWAYS_LOADED,
)
LOAD = types.Tool(
    name="capability_load",
    description=(
        "Read a skill or tool by name, before you use it. A skill comes as a brief: follow it, "
        "and for exact steps ask again with section (a heading), ref (one of its files) or "
        "full=true. A tool comes with its arguments."
    ),
    input_schema={
        "type": "object",
        "properties": {
            "name": _STRING,
            "section": _STRING,
            "ref": _STRING,
            "full": _BOOLEAN,
            "server": _STRING,
            "session_id": _STRING,
        },
        "required": ["name"],
    },
    annotations=_READS,
    _meta=_ALWAYS_LOADED,
)
CALL = types.Tool(
    name="capability_call",
    description="Run a tool that capability_search found. Read its arguments first.",
    input_schema={
        "type": "object",
        "properties": {"server": _STRING, "name": _STRING, "arguments": {"type": "object"}},
        "required": ["server", "name"],
    },
    _meta=_ALWAYS_LOADED,
)
INSTRUCTIONS = (
    "The descriptions of installed skills are kept out of your prompt. Before a specialised task, "
    "find a skill with capability_search."
)


def read_request(
    tool: str, arguments: Arguments, fixed: Arguments, seconds: float
) -> Search | Load:
    """The model sets only the tool's own arguments, and of those none that the host has `fixed`."""
    schema = (SEARCH if tool == SEARCH.name else LOAD).input_schema
    chosen = {name: value for name, value in arguments.items() if name in schema["properties"]}
    fields = {**chosen, **given(fixed), "timeout_ms": round(seconds * 1000)}
    return read_arguments(fields, Search) if tool == SEARCH.name else read_arguments(fields, Load)


def conversation_in(context: Context) -> dict[str, Any]:
    """The `session_id` and `turn` that Codex sends with each call of the model's."""
    meta: Arguments = context.meta or {}
    about = meta.get("x-codex-turn-metadata")
    if not isinstance(about, dict):
        return {}
    return given({"session_id": about.get("session_id"), "turn": about.get("turn_id")})


def read_arguments(arguments: Arguments, shape: type[T]) -> T:
    return decode(encode(given(arguments)), shape)


def given(arguments: Arguments) -> dict[str, Any]:
    """Models fill optional arguments with null or with nothing."""
    return {name: value for name, value in arguments.items() if value not in (None, "")}


def mcp_server(
    tools: Sequence[types.Tool],
    answer: Callable[[Context, str, Arguments], Awaitable[Answer]],
    *,
    unlisted: Sequence[str] = (),
    instructions: str | None = None,
) -> Server[Any]:
    names = [tool.name for tool in tools]

    async def list_tools(*_: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=list(tools))

    async def call_tool(context: Context, call: types.CallToolRequestParams) -> Result:
        try:
            if call.name not in (*names, *unlisted):
                raise NotFound(f"no such tool; this server has {', '.join(names)}")
            result = await answer(context, call.name, call.arguments or {})
        except TurnstreamError as error:
            return _text(error.message, failed=True)
        return _text(result) if isinstance(result, str) else result

    return Server(
        "turnstream",
        version=version("turnstream"),
        instructions=instructions,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


def _text(text: str, *, failed: bool = False) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=text)], is_error=failed)
