"""Catalogues: what a host pushes, and what a sync, a listing and a check report."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

from turnstream.contract.limits import Id

DEFAULT_CATALOG = "default"

Kind = Literal["skill", "mcp"]
PairKind = Literal["skill", "mcp", "mixed"]
Mode = Literal["routed", "native"]
SourceName = Annotated[str, Meta(min_length=1, max_length=4096)]


class Routing(Struct, frozen=True):
    """`native` leaves hosts to their own skills: nothing is listed, and nothing is kept warm."""

    mode: Mode


class Tool(Struct, frozen=True):
    """A tool as an MCP server lists it."""

    name: Id
    description: str | None = None
    title: str | None = None
    input_schema: dict[str, Any] | None = field(default=None, name="inputSchema")
    annotations: dict[str, Any] | None = None
    meta: dict[str, Any] | None = field(default=None, name="_meta")

    @property
    def needs_approval(self) -> bool:
        """The user must agree to each call."""
        return bool((self.meta or {}).get("anthropic/requiresUserInteraction"))

    @property
    def app_only(self) -> bool:
        """It serves the server's own user interface, and no model may see it."""
        ui = (self.meta or {}).get("ui")
        visibility = ui.get("visibility") if isinstance(ui, dict) else None
        return isinstance(visibility, list) and "model" not in visibility


class Skipped(Struct, frozen=True):
    """A file, folder or server that is not in the catalogue as it now stands, and why."""

    origin: str
    reason: str
    kind: Literal["ignored", "shadowed", "unreadable"] = "ignored"


class Notice(Struct, frozen=True):
    """A file that is in the catalogue, but perhaps not as its author meant."""

    origin: str
    reason: str


class PushedSkill(Struct, frozen=True):
    name: Id
    description: str = ""
    trigger: str = ""
    body: str = ""
    folder: str | None = None
    """Where the skill lies on the host, so that a model can run its scripts."""
    resources: dict[str, str | None] = {}
    """Text by path within the folder. Null names a file without sending it."""
    origin: str | None = None
    """The file that it came from, for reports."""
    warning: str = ""
    """What its author should know about how that file was read."""


class Savings(Struct, frozen=True):
    """Estimated tokens in each prompt: with everything listed, and with the router instead."""

    native: int
    routed: int
    saved: int


class Push(Struct, frozen=True, kw_only=True):
    """Everything that one source now offers. It replaces what that source pushed before."""

    catalog: Id = DEFAULT_CATALOG
    source: SourceName
    skills: tuple[PushedSkill, ...] = ()
    tools: dict[Id, tuple[Tool, ...]] = {}
    """By server name."""
    skipped: tuple[Skipped, ...] = ()
    """An `unreadable` origin, or `<source>#<server>`, keeps what it gave before."""
    prompt_tokens: Savings | None = None
    """What routing these saves in their host, which may shorten a long list by itself."""


class SyncReport(Struct, frozen=True):
    catalog: str
    items: int
    added: int
    changed: int
    removed: int
    skipped: tuple[Skipped, ...]
    failed_sources: tuple[str, ...] = ()
    """Those of which nothing could be read."""
    warnings: tuple[Notice, ...] = ()


class CatalogCheck(Struct, frozen=True):
    catalog: str
    skills: int
    tools: int
    sources: dict[str, int]
    """How many items each offers. An earlier source wins a name."""
    skipped: tuple[Skipped, ...]
    prompt_tokens: Savings
    warnings: tuple[Notice, ...] = ()
    for_host: bool = False
    """A host said what routing saves it. Otherwise `prompt_tokens` is an upper bound."""
    routed_prompts: int = 0
    tokens_saved: int = 0
    """The running total, over those prompts."""


class Funnel(Struct, frozen=True):
    """How often an item was among a search's matches, was loaded, and was used or failed."""

    matches: int = 0
    loads: int = 0
    uses: int = 0
    failures: int = 0


class Totals(Struct, frozen=True):
    searches: int = 0
    misses: int = 0
    cached: int = 0
    loads: int = 0
    loads_from_search: int = 0
    uses: int = 0
    failures: int = 0


class CatalogItem(Struct, frozen=True):
    name: str
    kind: Kind
    server: str | None
    summary: str
    origin: str
    funnel: Funnel
    key: str = ""
    warning: str = ""
    broken: str = ""
    """Why its file or server can no longer be read. The item is as it last was."""


class CatalogPage(Struct, frozen=True):
    """`total` counts all that the filter lets through."""

    catalog: str
    total: int
    items: tuple[CatalogItem, ...]
    totals: Totals
    offset: int = 0
    """Where this page starts. Asking past the end gives the last page."""
    never_found: int = 0
    """This and the next two count the items that `containing` lets through."""
    never_loaded: int = 0
    failing: int = 0


class Confusion(Struct, frozen=True):
    key: str
    other: str
    likeness: float | None
    """From 0 to 1. Null if they are not among the most alike, or no worker could tell."""
    loaded_instead: int
    """The searches in which `key` came first and `other` was loaded."""
    corrected: int = 0
    """The corrections in force that say `other` was right where `key` was offered."""


class Confusions(Struct, frozen=True):
    pairs: tuple[Confusion, ...]
    total: int = 0
    uncompared: int = 0
    """The items whose likeness to the others is unknown."""
    offset: int = 0


class ItemDetail(Struct, frozen=True, kw_only=True):
    key: str
    name: str
    kind: Kind
    server: str | None
    description: str
    trigger: str
    origin: str
    """The file or server that it came from."""
    source: str
    """The path that was synced, or the push."""
    folder: str | None
    brief: str
    """What a load gives a model."""
    files: tuple[str, ...]
    arguments: dict[str, Any] | None
    """A tool's input schema."""
    read_only: bool
    destructive: bool
    warning: str
    broken: str
    funnel: Funnel
    confusions: tuple[Confusion, ...] = ()


class CatalogNames(Struct, frozen=True):
    catalogs: tuple[str, ...]
