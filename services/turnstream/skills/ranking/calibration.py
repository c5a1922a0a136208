"""The bar for `fits`, set on the catalogue at hand for the language that it is not written in.

Such a request shares few words with any item, so its evidence is low even for the right one. How
far the bar can safely come down is measured with everyday requests that should fit nothing.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from importlib.resources import files
from statistics import fmean

from turnstream.skills.ranking.index import Index
from turnstream.skills.ranking.meaning import Vector
from turnstream.skills.ranking.query import Options, Query, read_query
from turnstream.skills.ranking.relevance import unlearned_margin
from turnstream.skills.ranking.terms import is_mostly_unspaced

Encode = Callable[[Sequence[str]], Vector]

# The bar stays this far above the mean of the few everyday requests that come nearest to fitting.
_HEADROOM, _NEAREST = 0.04, 2
# Some of those may really be what the catalogue is for, so the bar always comes down a little.
_LEAST_LENIENCE, _MOST_LENIENCE = 0.18, 0.3


def calibrate(index: Index, encode: Encode) -> None:
    """Call it once every item has its vectors."""
    in_chinese = sum(is_mostly_unspaced(item.description) for item in index.items.values())
    chinese = in_chinese <= len(index) / 2
    margins = sorted(
        unlearned_margin(index, query, vector)
        for query, vector in _everyday_requests(encode, chinese)
    )
    room = -fmean(margins[-_NEAREST:]) - _HEADROOM
    index.lenience = {chinese: round(min(max(room, _LEAST_LENIENCE), _MOST_LENIENCE), 3)}


@lru_cache(maxsize=2)
def _everyday_requests(encode: Encode, chinese: bool) -> list[tuple[Query, Vector]]:
    lines = files(__package__).joinpath("everyday_requests.txt").read_text("utf-8").splitlines()
    texts = [line.split(" | ")[not chinese] for line in lines if not line.startswith("#")]
    return list(zip((read_query(text, Options()) for text in texts), encode(texts), strict=True))
