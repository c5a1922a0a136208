"""Everything that a search reads about one catalogue."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from turnstream.contract.errors import TooLarge
from turnstream.contract.skills import Scope
from turnstream.message.typos import WORD, Speller, is_likely_slip
from turnstream.skills.catalog.item import Item
from turnstream.skills.prose import LONGEST_NAME, plain_name
from turnstream.skills.ranking.access import writes
from turnstream.skills.ranking.bigram import bigram_postings
from turnstream.skills.ranking.bm25 import Bm25, word_postings
from turnstream.skills.ranking.meaning import Meanings
from turnstream.skills.ranking.postings import MOST_ROWS, Postings, Rows
from turnstream.skills.ranking.terms import is_mostly_unspaced, stem


class Index:
    """Words are searchable at once; vectors and learned queries are added as they come.

    What `previous` knows of an unchanged item is reused, its vectors too, but not what it learned.
    """

    def __init__(self, items: Sequence[Item], previous: "Index | None" = None) -> None:
        self.items = {item.key: item for item in items}
        if len(self.items) > MOST_ROWS:
            raise TooLarge(f"an index holds at most {MOST_ROWS:,} items; split the catalogue")
        # In order of key, so that ties fall alike on every replica.
        self.keys = sorted(self.items)
        self._rows = {key: row for row, key in enumerate(self.keys)}
        is_tool = np.array([self.items[key].kind == "mcp" for key in self.keys], np.bool_)
        self.scopes: dict[Scope, Rows] = {
            "all": np.arange(len(self)),
            "mcp": np.flatnonzero(is_tool),
            "skill": np.flatnonzero(~is_tool),
        }
        self._named: dict[str, list[int]] = defaultdict(list)
        for row, key in enumerate(self.keys):
            item = self.items[key]
            for name in set(map(plain_name, {key, item.name, item.short_name})) - {""}:
                self._named[name].append(row)
        self.writes = [writes(self.items[key]) for key in self.keys]
        in_chinese = sum(is_mostly_unspaced(item.description) for item in items)
        self.is_chinese = in_chinese > len(self) / 2

        self.meanings = Meanings(len(self))
        moves = np.full(len(previous or ()), -1)
        if previous:
            for old_row, key in enumerate(previous.keys):
                if self.items.get(key) == previous.items[key]:
                    moves[old_row] = self._rows[key]
            self.meanings.adopt(previous.meanings, moves)
        fresh = set(range(len(self))).difference(moves.tolist())
        parts = [word_postings(row, self.items[self.keys[row]]) for row in fresh]
        kept = [previous.bm25.postings.moved(moves)] if previous else []
        self.bm25: Bm25 = Bm25(Postings([*kept, *parts]), len(self))

    def __len__(self) -> int:
        return len(self.keys)

    @cached_property
    def bigrams(self) -> Postings:
        """Built at first use, since few catalogues are searched by the bigram ranker."""
        return Postings(bigram_postings(row, self.items[key]) for row, key in enumerate(self.keys))

    @cached_property
    def speller(self) -> Speller:
        """Of the words in names and descriptions."""
        texts = (f"{item.name} {item.description}" for item in self.items.values())
        return Speller(word for text in texts for word in WORD.findall(text.lower()))

    def mend(self, text: str, is_word: Callable[[str], bool]) -> str:
        """With the catalogue's spelling of each word that is a slip, and no word of its own."""

        def is_typo(typed: str, word: str) -> bool:
            if not is_likely_slip(typed, word) or is_word(typed):
                return False
            _, holders = self.bm25.postings.spans([stem(typed)])
            return not holders.any()

        return self.speller.mend(text, is_typo)

    def rows_named(self, name: str) -> list[int]:
        return self._named.get(plain_name(name), []) if len(name) <= LONGEST_NAME else []

    def rows_called(self, name: str) -> list[int]:
        """The item with this key, or else those with this name."""
        return self.rows_of([name]) or self.rows_named(name)

    def rows_of(self, keys: Iterable[str]) -> list[int]:
        return [self._rows[key] for key in keys if key in self._rows]

    def set_vectors(self, key: str, vectors: NDArray[np.floating]) -> None:
        """`vectors` has a row for each of the item's `embedding_texts`."""
        if key in self._rows:
            self.meanings.embed(self._rows[key], vectors)

    def set_learned(self, key: str, queries: Counter[bytes]) -> None:
        if key in self._rows:
            self.meanings.learn(self._rows[key], queries)

    def unembedded(self) -> list[Item]:
        return [self.items[self.keys[row]] for row in np.flatnonzero(~self.meanings.embedded)]
