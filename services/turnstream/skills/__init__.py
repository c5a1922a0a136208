"""The skill router: catalogues of skills and MCP tools, searched and loaded on demand."""
