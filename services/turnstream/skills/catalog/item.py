"""One thing that a catalogue offers: a skill, or a tool of an MCP server."""

from msgspec import Struct

from turnstream.contract.catalog import Kind


class Item(Struct, frozen=True, omit_defaults=True):
    name: str
    kind: Kind = "skill"
    description: str = ""
    trigger: str = ""
    # A skill's Markdown without its front matter, or a tool's argument schema as JSON.
    body: str = ""
    server: str | None = None
    # Where the skill lay when it was synced, and its other files, relative to that, with "/".
    folder: str | None = None
    resources: tuple[str, ...] = ()

    @property
    def key(self) -> str:
        """Unique in a catalogue. For a tool, it is the name by which a model calls it."""
        return self.name if self.server is None else f"mcp__{self.server}__{self.name}"
