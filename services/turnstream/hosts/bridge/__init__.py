"""The MCP servers that a host no longer mounts. Their commands and secrets stay in this process."""

from turnstream.hosts.bridge.servers import NESTED_VARIABLE, Call, Servers

__all__ = ["NESTED_VARIABLE", "Call", "Servers"]
