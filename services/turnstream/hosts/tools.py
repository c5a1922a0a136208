"""The MCP tools that stand in a prompt for every skill and tool, and the server around them."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from importlib.metadata import version
from typing import Any, Protocol, TypeVar

import mcp_types as types
from mcp.server import Server, ServerRequestContext

from turnstream.contract.codec import decode, encode
from turnstream.contract.errors import NotFound, TurnstreamError
from turnstream.contract.skills import Load, Search

T = TypeVar("T")
Arguments = Mapping[str, Any]
Context = ServerRequestContext[Any, Any]
Answer = str | types.CallToolResult

_STRING = {"type": "string"}
_BOOLEAN = {"type": "boolean"}
_READS = types.ToolAnnotations(read_only_hint=True)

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
)
CALL = types.Tool(
    name="capability_call",
    description="Run a tool that capability_search found. Read its arguments first.",
    input_schema={
        "type": "object",
        "properties": {"server": _STRING, "name": _STRING, "arguments": {"type": "object"}},
        "required": ["server", "name"],
    },
)


class Router(Protocol):
    async def search(self, search: Search) -> str: ...

    async def load(self, load: Load) -> str: ...


async def search_or_load(
    router: Router, tool: str, arguments: Arguments, caller: Arguments, timeout: float
) -> str:
    """`caller` has the session, agent and catalogue, where the arguments name none."""
    fields = {**_given(caller), **_given(arguments), "timeout_ms": round(timeout * 1000)}
    if tool == SEARCH.name:
        return await router.search(read_arguments(fields, Search))
    return await router.load(read_arguments(fields, Load))


def read_arguments(arguments: Arguments, shape: type[T]) -> T:
    return decode(encode(_given(arguments)), shape)


def _given(arguments: Arguments) -> dict[str, Any]:
    """Models fill optional arguments with null or with nothing."""
    return {name: value for name, value in arguments.items() if value not in (None, "")}


def mcp_server(
    tools: Sequence[types.Tool], answer: Callable[[Context, str, Arguments], Awaitable[Answer]]
) -> Server[Any]:
    names = [tool.name for tool in tools]

    async def list_tools(*_: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=list(tools))

    async def call_tool(
        context: Context, call: types.CallToolRequestParams
    ) -> types.CallToolResult:
        try:
            if call.name not in names:
                raise NotFound(f"no such tool; this server has {', '.join(names)}")
            result = await answer(context, call.name, call.arguments or {})
        except TurnstreamError as error:
            return _text(error.message, failed=True)
        return _text(result) if isinstance(result, str) else result

    return Server(
        "turnstream",
        version=version("turnstream"),
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


def _text(text: str, *, failed: bool = False) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=text)], is_error=failed)
