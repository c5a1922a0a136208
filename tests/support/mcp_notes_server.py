"""A real MCP server with state and a secret, whose tools can be called."""

import os

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError

server = MCPServer("notes")
notes = []


@server.tool(description="Save a note in the notebook, to remember it later. 保存笔记。")
def save_note(text: str) -> str:
    if not text:
        raise ToolError("a note needs some text")
    notes.append(text)
    key = os.environ.get("NOTES_KEY", "")
    return f"{len(notes)} saved, signed with a key of {len(key)} letters"


@server.tool(description="Destroy the notebook and everything in it.")
def burn_notebook() -> str:
    os._exit(1)


if __name__ == "__main__":
    server.run()
