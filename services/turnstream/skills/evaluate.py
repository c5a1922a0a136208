"""How often a catalogue's search finds what labelled queries were after."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path, PurePath

from msgspec import Struct

from turnstream.contract.errors import InvalidInput
from turnstream.contract.limits import check_text
from turnstream.files import read_rows
from turnstream.skills.catalog.item import Item
from turnstream.skills.prose import plain_name
from turnstream.skills.ranking import (
    Index,
    LearnedQueries,
    Options,
    Usage,
    embedding_texts,
    pack_query,
    query_text,
    search,
)
from turnstream.skills.ranking.meaning import Vector

Encode = Callable[[Sequence[str]], Vector]


class Labelled(Struct, frozen=True):
    query: str
    # Any of these names is right. With none, the right answer is that nothing fits.
    relevant: str | tuple[str, ...] | None

    def __post_init__(self) -> None:
        check_text("query", self.query)
        if not self.query.strip():
            raise InvalidInput("`query` is empty")

    @property
    def names(self) -> tuple[str, ...]:
        names = (self.relevant,) if isinstance(self.relevant, str) else self.relevant or ()
        return tuple(name for name in names if name.strip())


class Miss(Struct, frozen=True):
    query: str
    relevant: tuple[str, ...]
    found: tuple[str, ...]
    # Of the first right item, from 1; None if it is not among those found.
    rank: int | None


class Evaluation(Struct, frozen=True):
    items: int
    # The queries that have a right answer, and shares of them.
    queries: int
    hit_at_1: float
    hit_at_5: float
    clear_fits: float
    # The queries that nothing should fit, and shares of them.
    unanswerable: int
    nothing_fits: float
    false_fits: float
    # Every query whose first match was not right.
    misses: tuple[Miss, ...]


def read_labelled(path: Path) -> list[Labelled]:
    if rows := read_rows(path, Labelled):
        return rows
    raise InvalidInput(f'{path} has no rows; write one {{"query", "relevant"}} object a line')


class Trial:
    """A catalogue searched in this process, by the code that a worker runs."""

    def __init__(self, items: Sequence[Item], options: Options, encode: Encode | None) -> None:
        self._index, self._options, self._encode = Index(items), options, encode
        self._uses: Counter[str] = Counter()
        self._lessons: dict[str, LearnedQueries] = defaultdict(LearnedQueries)
        self._in_folder = {
            plain_name(PurePath(item.folder).name): item.key for item in items if item.folder
        }

    def embed(self, items: Iterable[Item]) -> None:
        for item in items:
            if self._encode:
                self._index.set_vectors(item.key, self._encode(embedding_texts(item)))

    def replay(self, history: Iterable[Labelled], learning: bool = True) -> None:
        """As if each query had been searched, and its items then loaded."""
        for row in history:
            vector = self._vector(row.query) if learning else None
            for key in self._keys(row.names):
                self._uses[key] += 1
                if vector is not None:
                    self._lessons[key] = self._lessons[key].plus(pack_query(vector))
                    self._index.set_learned(key, self._lessons[key])

    def unknown_names(self, rows: Iterable[Labelled]) -> list[str]:
        return sorted({name for row in rows for name in row.names if not self._keys([name])})

    def evaluate(self, rows: Iterable[Labelled]) -> Evaluation:
        counts: Counter[str] = Counter()
        misses, usage = [], Usage(self._uses)
        for row in rows:
            vector, right = self._vector(row.query), self._keys(row.names)
            hits = search(self._index, row.query, vector, options=self._options, usage=usage).hits
            rank = next((place for place, hit in enumerate(hits, 1) if hit.key in right), None)
            if row.names:
                clear = any(hit.fits and hit.key in right for hit in hits)
                counts.update(queries=1, first=rank == 1, found=bool(rank), clear=clear)
            else:
                false = any(hit.fits for hit in hits)
                counts.update(unanswerable=1, nothing=not hits, false=false)
            if rank != 1 and (row.names or hits):
                found = tuple(self._index.items[hit.key].name for hit in hits)
                misses.append(Miss(row.query, row.names, found, rank))

        def share(part: str, whole: str) -> float:
            return round(counts[part] / (counts[whole] or 1), 4)

        return Evaluation(
            items=len(self._index),
            queries=counts["queries"],
            hit_at_1=share("first", "queries"),
            hit_at_5=share("found", "queries"),
            clear_fits=share("clear", "queries"),
            unanswerable=counts["unanswerable"],
            nothing_fits=share("nothing", "unanswerable"),
            false_fits=share("false", "unanswerable"),
            misses=tuple(misses),
        )

    def _vector(self, query: str) -> Vector | None:
        return self._encode([query_text(query, self._options)])[0] if self._encode else None

    def _keys(self, names: Iterable[str]) -> set[str]:
        """A label is an item's name or key, or the name of its folder, in any case style."""
        keys: set[str] = set()
        for name in names:
            if name in self._index.items:
                keys.add(name)
            elif rows := self._index.rows_named(name):
                keys.update(self._index.keys[row] for row in rows)
            elif key := self._in_folder.get(plain_name(name)):
                keys.add(key)
        return keys
