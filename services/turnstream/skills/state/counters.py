"""Which counters a record moves: all that the router knows across sessions. Pure."""

from collections.abc import Iterator
from zlib import crc32

from turnstream.contract.codec import encode
from turnstream.contract.corrections import SkillCorrected, SkillCorrectionWithdrawn
from turnstream.contract.log import Record
from turnstream.contract.skills import Loaded, Searched, Used
from turnstream.corrections import shelf
from turnstream.log.ownership import owned
from turnstream.log.service import Count
from turnstream.skills.catalog.entries import content_hash
from turnstream.skills.state.warm import DAY_MS, IDLE_DAYS

# An agent's use is kept in one table a period, so an evaluation reads only the last two.
PERIOD_DAYS = IDLE_DAYS + 1
AGENT_TABLES = "skills:agent:"


def totals_table(catalog: str) -> str:
    return f"skills:totals:{catalog}"


def funnel_table(catalog: str, stage: str) -> str:
    """By item key. `stage` is a field of `Funnel`."""
    return f"skills:{stage}:{catalog}"


def confusions_table(catalog: str) -> str:
    """By the JSON of [the item that came first in a search, the item that was loaded]."""
    return f"skills:confusions:{catalog}"


def saved_table(catalog: str) -> str:
    """`prompts` that were routed, and the `tokens` that were kept out of them."""
    return f"skills:saved:{catalog}"


def learned_marks_table(catalog: str, encoder: str) -> str:
    """By item key, the sum of its learned queries' marks: it changes whenever they do."""
    return f"skills:lessons:{_one_id(catalog, encoder)}"


def mark(vector: bytes) -> int:
    return 1 + crc32(vector) % 2**20


def learned_table(catalog: str, encoder: str, key: str) -> str:
    """Its fields are the embeddings themselves, so erasing a session removes its own."""
    return f"skills:learned:{_one_id(catalog, encoder, key)}"


def group_table(catalog: str, group: str) -> str:
    return f"skills:group:{_one_id(catalog, group)}"


def agent_table(catalog: str, agent_id: str, day: int) -> str:
    """By `<day>:<item key>`."""
    return f"{AGENT_TABLES}{day // PERIOD_DAYS}:{_one_id(catalog, agent_id)}"


def expired(table: str, now_ms: int) -> bool:
    """Whether it is an agent's table of a period that no evaluation reads any more."""
    period = table.removeprefix(AGENT_TABLES).partition(":")[0]
    return table.startswith(AGENT_TABLES) and int(period) < now_ms // DAY_MS // PERIOD_DAYS - 1


def _one_id(*ids: str) -> str:
    return content_hash(encode(ids))[:32]


def total_moves(record: Searched | Loaded | Used) -> list[str]:
    """The fields of `Totals` that go up by one."""
    if isinstance(record, Searched):
        if record.past:
            return []
        moves = {"searches": True, "misses": not record.matches, "cached": record.cached}
    elif isinstance(record, Loaded):
        moves = {"loads": True, "loads_from_search": record.search_id is not None}
    else:
        moves = {"uses": record.ok, "failures": not record.ok}
    return [name for name, moved in moves.items() if moved]


def funnel_moves(record: Searched | Loaded | Used) -> list[tuple[str, str]]:
    """The fields of `Funnel` that go up by one, each with its item."""
    if isinstance(record, Searched):
        return [("matches", match.key) for match in record.matches if not record.past]
    if isinstance(record, Loaded):
        return [("loads", record.key)]
    return [("uses" if record.ok else "failures", record.key)]


def counts(record: Record) -> Iterator[Count]:
    if isinstance(record, SkillCorrected | SkillCorrectionWithdrawn):
        yield from shelf.counts(record)
    if not isinstance(record, Searched | Loaded | Used):
        return
    catalog = record.catalog
    for name in total_moves(record):
        yield Count(totals_table(catalog), name)
    for stage, key in funnel_moves(record):
        yield Count(funnel_table(catalog, stage), key)
    if not isinstance(record, Searched):
        yield from _use_counts(record)
    elif record.tokens_saved:
        yield Count(saved_table(catalog), "prompts")
        yield Count(saved_table(catalog), "tokens", record.tokens_saved)


def _use_counts(record: Loaded | Used) -> Iterator[Count]:
    catalog, key, failed = record.catalog, record.key, record.failed
    if record.agent_id and not failed:
        day = record.time // DAY_MS
        yield Count(agent_table(catalog, record.agent_id, day), f"{day}:{key}")
    if record.group and not failed:
        yield Count(group_table(catalog, record.group), key)
    if isinstance(record, Loaded) and record.instead_of:
        yield Count(confusions_table(catalog), encode((record.instead_of, key)))
    for other in record.as_well_as:
        yield Count(confusions_table(catalog), encode((key, other)), -1)
    if record.vector and record.encoder:
        by = -1 if failed else 1
        yield from owned(
            record.user_id,
            Count(learned_table(catalog, record.encoder, key), record.vector, by),
            Count(learned_marks_table(catalog, record.encoder), key, by * mark(record.vector)),
        )
