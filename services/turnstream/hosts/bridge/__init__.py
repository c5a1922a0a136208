"""The MCP servers that a host no longer mounts. Their commands and secrets stay in this process."""
