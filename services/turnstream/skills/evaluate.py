"""How often a catalogue's search finds what labelled queries were after."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path, PurePath

from msgspec import UNSET, Struct, structs

from turnstream.contract.catalog import DEFAULT_CATALOG
from turnstream.inputs.conversations import Columns, read_turns
from turnstream.models.encoder import REQUEST_TOKENS, Encoder
from turnstream.skills.catalog.item import Item
from turnstream.skills.prose import plain_name
from turnstream.skills.ranking.index import Index
from turnstream.skills.ranking.learned import pack_query, surplus
from turnstream.skills.ranking.meaning import Vector, embedding_texts
from turnstream.skills.ranking.query import Options, Query, read_query
from turnstream.skills.ranking.result import Ranking, Situation, Usage
from turnstream.skills.ranking.search import rank
from turnstream.skills.state.session import Session, fold
from turnstream.skills.state.topic import topic_of

_Names = str | tuple[str, ...] | None
_TURNS_KEPT = 20


class Labelled(Struct, frozen=True):
    query: str
    # Any of these names is right. With none, the right answer is that nothing fits.
    relevant: _Names
    # The user's messages before it, oldest first.
    earlier: tuple[str, ...] = ()

    @property
    def names(self) -> tuple[str, ...]:
        names = (self.relevant,) if isinstance(self.relevant, str) else self.relevant or ()
        return tuple(name for name in names if name.strip())


def read_labelled(path: Path) -> list[Labelled]:
    found = []
    for turns in read_turns(path, Columns("query", "relevant", _Names)):
        for place, turn in enumerate(turns):
            if turn.label is not UNSET:
                earlier = turns[max(place - _TURNS_KEPT, 0) : place]
                found.append(Labelled(turn.text, turn.label, tuple(each.text for each in earlier)))
    return found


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
    # The queries with a right answer and earlier turns, and shares of them.
    follow_ups: int = 0
    follow_up_hit_at_1: float = 0.0
    follow_up_hit_at_5: float = 0.0
    # Of all the right names, the share that was suggested: the measure where each is needed.
    names_suggested: float = 0.0


class Trial:
    """A catalogue searched in this process, by the code that a worker runs."""

    def __init__(self, items: Sequence[Item], options: Options, encoder: Encoder | None) -> None:
        self._index, self._options, self._encoder = Index(items), options, encoder
        self._uses: Counter[str] = Counter()
        self._learned: dict[str, Counter[bytes]] = defaultdict(Counter)
        # Rows of one conversation share their earlier turns.
        self._sessions: dict[tuple[str, ...], Session] = {(): Session()}
        self._in_folder = {
            plain_name(PurePath(item.folder).name): item.key for item in items if item.folder
        }

    def embed(self, items: Iterable[Item]) -> None:
        if self._encoder:
            for item in items:
                self._index.set_vectors(item.key, self._encoder.encode(embedding_texts(item)))

    def replay(self, history: Iterable[Labelled], learning: bool = True) -> None:
        """As if each query had been searched, and its items then loaded."""
        for row in history:
            vectors = self._vectors([self._read(row.query)]) if learning else []
            for key in self._keys(row.names):
                self._uses[key] += 1
                self._learned[key].update(map(pack_query, vectors))
        for key, queries in self._learned.items():
            for extra in surplus(queries):
                del queries[extra]
            self._index.set_learned(key, queries)

    def search(self, query: str, earlier: tuple[str, ...] = ()) -> Ranking:
        """As `/v1/prompt` does, in a session that had the `earlier` messages a moment ago."""
        read = self._read(query)
        topic = topic_of(self._session_after(earlier), DEFAULT_CATALOG, len(earlier))
        situation = Situation(Usage(self._uses), topic=topic)
        vectors = self._vectors([read])
        ranking = rank(self._index, read.whole, vectors, self._options, situation)
        if read.steps and ranking.is_near:
            vectors += self._vectors(read.steps)
            return rank(self._index, read, vectors, self._options, situation)
        return ranking

    def unknown_names(self, rows: Iterable[Labelled]) -> list[str]:
        return sorted({name for row in rows for name in row.names if not self._keys([name])})

    def evaluate(self, rows: Iterable[Labelled]) -> Evaluation:
        counts: Counter[str] = Counter()
        misses = []
        self._sessions = {(): Session()}
        for row in rows:
            hits, right = self.search(row.query, row.earlier).hits, self._keys(row.names)
            place = next((n for n, hit in enumerate(hits, 1) if hit.key in right), None)
            if row.names:
                offered = {hit.key for hit in hits if hit.fits}
                suggested = sum(bool(offered & self._keys([name])) for name in row.names)
                counts.update(queries=1, first=place == 1, found=bool(place), clear=suggested > 0)
                counts.update(names=len(row.names), suggested=suggested)
                if row.earlier:
                    counts.update(later=1, later_first=place == 1, later_found=bool(place))
            else:
                false = any(hit.fits for hit in hits)
                counts.update(unanswerable=1, nothing=not hits, false=false)
            if place != 1 and (row.names or hits):
                found = tuple(self._index.items[hit.key].name for hit in hits)
                misses.append(Miss(row.query, row.names, found, place))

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
            follow_ups=counts["later"],
            follow_up_hit_at_1=share("later_first", "later"),
            follow_up_hit_at_5=share("later_found", "later"),
            names_suggested=share("suggested", "names"),
        )

    def _session_after(self, messages: tuple[str, ...]) -> Session:
        if messages not in self._sessions:
            before, turn = messages[:-1], len(messages) - 1
            record = self.search(messages[-1], before).record(str(turn), DEFAULT_CATALOG)
            record = structs.replace(record, turn=turn, time=turn)
            self._sessions[messages] = fold(self._session_after(before), record)
        return self._sessions[messages]

    def _vectors(self, queries: Sequence[Query]) -> list[Vector]:
        texts = [query.text for query in queries]
        return list(self._encoder.encode(texts, REQUEST_TOKENS)) if self._encoder else []

    def _read(self, query: str) -> Query:
        mend = partial(self._index.mend, is_word=self._encoder.is_word) if self._encoder else str
        return read_query(query, self._options, mend)

    def _keys(self, names: Iterable[str]) -> set[str]:
        """A label is an item's name or key, or the name of its folder, in any case style."""
        keys: set[str] = set()
        for name in names:
            if rows := self._index.rows_called(name):
                keys.update(self._index.keys[row] for row in rows)
            elif key := self._in_folder.get(plain_name(name)):
                keys.add(key)
        return keys
