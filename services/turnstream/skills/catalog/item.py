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
    # What a tool's server says of it. Both are false where the server says nothing.
    read_only: bool = False
    destructive: bool = False

    @property
    def short_name(self) -> str:
        """A plugin's skill is named `plugin:skill`; this is the last part."""
        return self.name.rpartition(":")[2] if self.kind == "skill" else self.name

    @property
    def key(self) -> str:
        """Unique in a catalogue. For a tool, it is the name by which a model calls it."""
        return self.name if self.server is None else f"mcp__{self.server}__{self.name}"
