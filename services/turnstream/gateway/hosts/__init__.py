"""What agent hosts connect to: hooks, MCP over HTTP and over stdio, and the DSH plugin."""
