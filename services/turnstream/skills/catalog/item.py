"""One thing that a catalogue offers: a skill, or a tool of an MCP server."""

from functools import lru_cache

from msgspec import Struct

from turnstream.contract.catalog import Kind
from turnstream.skills.prose import clip

_SUMMARY_TOKENS, _SUMMARY_SOURCE = 42, 400
_one_line = lru_cache(maxsize=4096)(clip)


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


def summary(item: Item) -> str:
    about = (item.description or item.trigger)[:_SUMMARY_SOURCE]
    return _one_line(about, _SUMMARY_TOKENS) or "(no description)"
