"""`turnstream eval skills`. It searches in this process, so it records and teaches nothing."""

import asyncio
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, TypeVar

from cyclopts import Parameter
from rich.progress import track

from turnstream.cli.common import Json, console, counted, errors, plain, print_json, print_table
from turnstream.client import Client
from turnstream.contract.catalog import DEFAULT_CATALOG
from turnstream.contract.errors import InvalidInput
from turnstream.models.encoder import load_encoder
from turnstream.settings import load_settings
from turnstream.skills.catalog.item import Item
from turnstream.skills.catalog.sources import read_items
from turnstream.skills.catalog.view import View
from turnstream.skills.evaluate import Evaluation, Trial, read_labelled
from turnstream.skills.prose import clip
from turnstream.skills.ranking import Options

T = TypeVar("T")

_QUERY_TOKENS = 20
_NAMES_SHOWN = 10


def evaluate(
    file: Path,
    /,
    *,
    skills: Annotated[list[Path] | None, Parameter(negative=())] = None,
    catalog: str | None = None,
    history: Path | None = None,
    words_only: Annotated[bool, Parameter(negative=())] = False,
    misses: int = 20,
    json: Json = False,
) -> None:
    """Hit@1 and Hit@5 of a catalogue on labelled queries, and the misses.

    Parameters
    ----------
    file
        JSON Lines, CSV or TSV of `query` and `relevant`: the right names, or none if nothing
        should fit. For conversations, add `earlier` messages or a `conversation` id.
    skills
        A source, as `catalog sync` takes it; repeat the flag for more. Needs no Redis.
    catalog
        A synced catalogue to search instead. With neither flag, the default one.
    history
        Rows like those of FILE, learned first as searches that led to loads.
    words_only
        Rank without the encoder, as a worker does while its model is missing.
    misses
        How many misses to list. --json lists them all.
    """
    if skills and catalog:
        raise InvalidInput("--skills and --catalog both name what to search; give one of them")
    settings, rows = load_settings(), read_labelled(file)
    past = read_labelled(history) if history else []
    items = read_items(skills) if skills else asyncio.run(_synced(catalog or DEFAULT_CATALOG))
    if not items:
        raise InvalidInput("there is no skill or tool to search; name some with --skills PATH")
    by_meaning = settings.ranker == "hybrid" and not words_only
    encoder = load_encoder(settings.model_dir) if by_meaning else None
    trial = Trial(items, Options(settings.ranker, settings.synonyms), encoder)
    if unknown := trial.unknown_names([*rows, *past]):
        names = plain(", ".join(unknown[:_NAMES_SHOWN]))
        errors.print(f"warning: the catalogue lacks {counted(len(unknown), 'label')}: {names}")
    trial.embed(_shown(items, "embedding"))
    trial.replay(_shown(past, "learning"), settings.learning)
    result = trial.evaluate(_shown(rows, "searching"))
    if json:
        print_json(result)
    else:
        _print(result, max(misses, 0))


async def _synced(catalog: str) -> list[Item]:
    async with Client() as client:
        view = await View.of(client.log, catalog)
        return list((await view.storage.items(view.entries.values())).values())


def _shown(steps: Sequence[T], doing: str) -> Iterable[T]:
    return track(steps, doing, console=errors, transient=True, disable=not errors.is_terminal)


def _print(result: Evaluation, most_misses: int) -> None:
    if result.queries:
        console.print(
            f"Hit@1 {result.hit_at_1:.1%}, Hit@5 {result.hit_at_5:.1%} "
            f"(queries: {result.queries:,}, items: {result.items:,})\n"
            f"a hook would offer the right item unasked for {result.clear_fits:.1%}"
        )
    if result.follow_ups:
        console.print(
            f"of {result.follow_ups:,} that came after earlier turns: Hit@1 "
            f"{result.follow_up_hit_at_1:.1%}, Hit@5 {result.follow_up_hit_at_5:.1%}"
        )
    if result.names_suggested != result.clear_fits:
        console.print(f"counting every right item, it would offer {result.names_suggested:.1%}")
    if result.unanswerable:
        console.print(
            f"of {result.unanswerable:,} with no right answer, {result.nothing_fits:.1%} were told "
            f"that nothing fits, and a hook would offer something for {result.false_fits:.1%}"
        )
    # The worst first: those not found at all.
    shown = sorted(result.misses, key=lambda miss: miss.rank is not None)[:most_misses]
    if shown:
        console.print(f"\nmisses ({len(shown):,} of {len(result.misses):,}):\n")
        print_table(
            ("query", "wanted", "rank", "found first"),
            (
                (
                    clip(miss.query, _QUERY_TOKENS),
                    ", ".join(miss.relevant) or "(nothing)",
                    miss.rank or "-",
                    miss.found[0] if miss.found else "(nothing)",
                )
                for miss in shown
            ),
        )
