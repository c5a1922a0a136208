"""The items that are taken for each other: by models, by people's corrections, or by likeness."""

from collections import Counter
from collections.abc import Iterable

from msgspec import json

from turnstream.contract.catalog import Confusion, Confusions, PairKind
from turnstream.contract.feedback import Correction
from turnstream.contract.skills import Alike
from turnstream.log import Log
from turnstream.skills.catalog.entries import merge
from turnstream.skills.catalog.storage import Storage
from turnstream.skills.state.counters import confusions_table


async def read_confusions(
    log: Log,
    catalog: str,
    key: str | None,
    kind: PairKind | None,
    alike: Alike,
    corrections: Iterable[Correction],
) -> Confusions:
    """All of them. What people and models did comes before mere likeness."""
    entries = merge((await Storage(log).existing(catalog)).sources).entries
    counted = +await log.counters.read(confusions_table(catalog))
    loaded = Counter({json.decode(pair, type=tuple[str, str]): n for pair, n in counted.items()})
    corrected = Counter(
        (wrong, each.skill)
        for each in corrections
        if each.state == "in_force" and each.skill and (wrong := each.not_skill or each.instead_of)
    )
    mistaken = loaded + corrected
    likeness = {(pair.key, pair.other): pair.likeness for pair in alike.pairs}

    def is_wanted(pair: tuple[str, str]) -> bool:
        if not (key in (None, *pair) and all(each in entries for each in pair)):
            return False
        one, other = (entries[each].kind for each in pair)
        return kind in (None, one if one == other else "mixed")

    only_alike = (pair for pair in likeness if not (mistaken[pair] or mistaken[pair[::-1]]))
    pairs = [
        Confusion(
            *pair, likeness.get(pair, likeness.get(pair[::-1])), loaded[pair], corrected[pair]
        )
        for pair in filter(is_wanted, [*mistaken, *only_alike])
    ]
    pairs.sort(key=lambda p: (-p.loaded_instead - p.corrected, -(p.likeness or 0), p.key, p.other))
    return Confusions(tuple(pairs), len(pairs), max(len(entries) - alike.compared, 0))
