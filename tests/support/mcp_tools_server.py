"""A real MCP server that lists one tool a page. `python mcp_tools_server.py [PORT]`.

TOOLS names its tools. With LOOP set, the last page points back at an earlier one. Over HTTP it
wants the header `Authorization: Bearer $KEY`.
"""

import os
import sys

import anyio
import mcp_types as types
import uvicorn
from mcp.server import Server
from mcp.server.stdio import stdio_server
from starlette.responses import Response

NAMES = os.environ.get("TOOLS", "add,subtract,multiply").split(",")
# The empty string is a valid cursor.
CURSORS = [None, "", *map(str, range(2, len(NAMES)))][: len(NAMES)]


async def list_tools(context, params):
    page = CURSORS.index(params.cursor if params else None)
    following = [*CURSORS, "" if os.environ.get("LOOP") else None][page + 1]
    schema = {"type": "object", "properties": {"left": {"type": "number"}}}
    tool = types.Tool(name=NAMES[page], description=f"{NAMES[page]} numbers", input_schema=schema)
    return types.ListToolsResult(tools=[tool], next_cursor=following)


server = Server("tools", on_list_tools=list_tools)


async def over_stdio():
    async with stdio_server() as (read, write):
        await server.run(read, write, server.create_initialization_options())


def over_http(port):
    app = server.streamable_http_app(stateless_http=True, json_response=True)
    expected = (b"authorization", f"Bearer {os.environ['KEY']}".encode())

    async def guarded(scope, receive, send):
        refused = scope["type"] == "http" and expected not in scope["headers"]
        challenge = Response(status_code=401, headers={"WWW-Authenticate": "Bearer"})
        await (challenge if refused else app)(scope, receive, send)

    uvicorn.run(guarded, host="127.0.0.1", port=port, log_level="error")


if __name__ == "__main__":
    over_http(int(sys.argv[1])) if sys.argv[1:] else anyio.run(over_stdio)
