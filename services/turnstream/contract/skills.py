"""Searching, loading and using skills and MCP tools: the events, records and replies."""

from typing import Annotated, Literal
from urllib.parse import quote, unquote

from msgspec import Meta, Struct

from turnstream.contract.catalog import DEFAULT_CATALOG, Funnel, Kind, Totals
from turnstream.contract.errors import InvalidInput
from turnstream.contract.limits import MAX_ID_CHARACTERS, Id, check_text
from turnstream.contract.log import Event, Record, Request, Stream

Scope = Literal["skill", "mcp", "all"]
LoadedPart = Literal["brief", "full", "section", "ref"]
# An item's own name, or a tool's `mcp__<server>__<tool>`.
ItemName = Annotated[str, Meta(min_length=1, max_length=1024)]


def search_id_of(search: "Search") -> str:
    """It names the search's stream too, so a load needs nothing else to find the search."""
    event = quote(search.event_id or "", safe="")
    return event if search.session_id is None else f"{event}@{search.session_id}"


def stream_of_search(search_id: str) -> Stream:
    event, _, session = search_id.partition("@")
    stream = Stream("session", session) if session else Stream("throwaway", unquote(event))
    if not 0 < len(stream.id) <= MAX_ID_CHARACTERS:
        raise InvalidInput("`search_id` is not one that a search returned; leave it out")
    return stream


class Search(Request, frozen=True, kw_only=True, tag="search"):
    query: str
    catalog: Id = DEFAULT_CATALOG
    scope: Scope = "all"
    names_only: bool = False
    trial: bool = False
    """Answer, but record and count nothing."""
    context: bool = False
    """The query is a user's message: read it in the light of the session's earlier turns."""
    exclude: Annotated[tuple[ItemName, ...], Meta(max_length=10_000)] = ()
    """Items never to return, such as those that the host hides."""

    def __post_init__(self) -> None:
        check_text("query", self.query)
        if not self.query.strip():
            raise InvalidInput("`query` is empty; say what needs doing")


class Load(Request, frozen=True, kw_only=True, tag="load"):
    """`ref` wins over `section`, which wins over `full`."""

    name: ItemName
    catalog: Id = DEFAULT_CATALOG
    server: Id | None = None
    search_id: Annotated[str, Meta(max_length=4096)] | None = None
    section: Annotated[str, Meta(max_length=4096)] | None = None
    full: bool = False
    ref: Annotated[str, Meta(max_length=4096)] | None = None

    def __post_init__(self) -> None:
        if self.search_id:
            stream_of_search(self.search_id)

    @property
    def part(self) -> LoadedPart:
        if self.ref or self.section:
            return "ref" if self.ref else "section"
        return "full" if self.full else "brief"

    @property
    def stream(self) -> Stream:
        if self.session_id is None and self.search_id:
            return stream_of_search(self.search_id)
        return super().stream


class Use(Event, frozen=True, kw_only=True, tag="use"):
    name: ItemName
    ok: bool = True
    catalog: Id = DEFAULT_CATALOG
    server: Id | None = None
    search_id: Annotated[str, Meta(max_length=4096)] | None = None
    """Without a session, this lets a failed use take back what its load taught."""
    query: str | None = None
    """The request that the item was used for. It is learned, as if it had led to a load."""

    def __post_init__(self) -> None:
        check_text("query", self.query or "")
        if self.search_id:
            stream_of_search(self.search_id)

    @property
    def stream(self) -> Stream:
        if self.session_id is None and self.search_id:
            return stream_of_search(self.search_id)
        return super().stream


class Lookup(Request, frozen=True, kw_only=True, tag="lookup"):
    """Describe these items, leaving out any that the catalogue lacks. Nothing is recorded."""

    names: Annotated[tuple[ItemName, ...], Meta(max_length=100)]
    catalog: Id = DEFAULT_CATALOG


class FetchAlike(Request, frozen=True, kw_only=True, tag="fetch_alike"):
    """The items most like `name`, or else the catalogue's most alike pairs. Nothing is recorded."""

    catalog: Id = DEFAULT_CATALOG
    name: ItemName | None = None


class AlikePair(Struct, frozen=True):
    key: str
    other: str
    likeness: float
    """The cosine similarity of their names and descriptions."""


class Alike(Struct, frozen=True):
    pairs: tuple[AlikePair, ...]
    compared: int = 0
    """How many items were compared. The others have no embedding yet, or are too many."""


class Capability(Struct, frozen=True, kw_only=True, omit_defaults=True):
    name: str
    kind: Kind
    server: str | None = None
    key: str
    """Unique in its catalogue: a skill's name, or the name by which a model calls a tool."""
    summary: str
    warm: bool


class Match(Capability, frozen=True, kw_only=True, omit_defaults=True):
    score: float
    fits: bool
    """It fits clearly enough to be offered unasked."""
    why: dict[str, float]
    """The parts that add up to the score."""


class SearchResult(Struct, frozen=True):
    search_id: str
    matches: tuple[Match, ...]
    text: str
    cached: bool
    matched: int
    indexed: int
    suggestions: tuple[Match, ...] = ()
    """What to offer unasked, for every step of the request: five at most."""
    context: str = ""
    """The suggestions as text for the model, or empty."""
    follow_up: bool = False
    """The session's earlier turns decided the first match."""
    degraded: bool = False
    """It was answered by words alone, because of overload or a missing encoder."""


class SearchReply(SearchResult, frozen=True):
    """A worker's reply to a `Search`. Callers are given only the `SearchResult`."""

    encoding: bytes | None = None
    """Of a user's message, so that the intent worker need not encode it again."""
    routed: bool = False
    """It is of a user's message, and hosts are not left to their own skills."""
    version: str | None = None
    """Of the catalogue that answered."""


class LoadResult(Struct, frozen=True):
    text: str
    tokens: int
    key: str


class Listing(Struct, frozen=True):
    """`text` is ready for a prompt, and empty if there is nothing to say."""

    items: tuple[Capability, ...]
    text: str


class Ranked(Struct, frozen=True, array_like=True):
    key: str
    score: float
    fits: bool
    why: dict[str, float]


class Searched(Record, frozen=True, kw_only=True, tag="searched"):
    sparse = (*Record.sparse, "suggested", "firm", "lead", "degraded", "tokens_saved")

    search_id: str
    catalog: str
    query_hash: str = ""
    """Keyed with a secret, so that it cannot be guessed from. It is empty for a user's message."""
    signature: str = ""
    """The state of the catalogue that answered."""
    matches: tuple[Ranked, ...]
    matched: int
    indexed: int = 0
    popular: tuple[str, ...] = ()
    """What was offered instead, when nothing matched."""
    cached: bool = False
    tokens: int = 0
    vector: bytes | None = None
    """Only older records hold the query's embedding. It is now kept beside the record."""
    encoder: str | None = None
    suggested: tuple[str, ...] = ()
    firm: tuple[str, ...] = ()
    """The suggestions that fit so well that a follow-up may be offered them again."""
    lead: tuple[float, ...] = ()
    """For each of the matches, how much a follow-up inherits."""
    follow_up: bool = False
    degraded: bool = False
    tokens_saved: int = 0
    """For a user's message: the tokens that routing kept out of the prompt."""


class Opening(Record, frozen=True, kw_only=True):
    """A load or a use."""

    sparse = (*Record.sparse, "as_well_as")

    key: str
    catalog: str
    group: str | None = None
    vector: bytes | None = None
    """The embedding of a query that it taught or, if it failed, took back. No text is kept."""
    encoder: str | None = None
    as_well_as: tuple[str, ...] = ()
    """Items that were loaded `instead_of` this one. Both were wanted, so that was no confusion."""

    @property
    def failed(self) -> bool:
        return isinstance(self, Used) and not self.ok


class Loaded(Opening, frozen=True, kw_only=True, tag="loaded"):
    part: LoadedPart
    tokens: int
    search_id: str | None = None
    """The search that led to it, on the first load of this item that the search led to."""
    instead_of: str | None = None
    """The item that came first in that search, if it was another."""


class Used(Opening, frozen=True, kw_only=True, tag="used"):
    ok: bool


class SessionSkills(Struct, frozen=True):
    totals: Totals
    items: dict[str, Funnel]
