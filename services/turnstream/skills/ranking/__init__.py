"""`capability_search`: an index of items, the rankers over it, and the text of a result."""

from turnstream.skills.ranking.index import Index
from turnstream.skills.ranking.learned import LearnedQueries, pack_query
from turnstream.skills.ranking.meaning import embedding_texts
from turnstream.skills.ranking.query import Options, Query, query_of, read_query
from turnstream.skills.ranking.render import render_search, summary
from turnstream.skills.ranking.rerank import Usage
from turnstream.skills.ranking.result import Hit, Ranking, Situation
from turnstream.skills.ranking.search import Searching, search
from turnstream.skills.ranking.wording import Wording, read_wording

__all__ = [
    "Hit",
    "Index",
    "LearnedQueries",
    "Options",
    "Query",
    "Ranking",
    "Searching",
    "Situation",
    "Usage",
    "Wording",
    "embedding_texts",
    "pack_query",
    "query_of",
    "read_query",
    "read_wording",
    "render_search",
    "search",
    "summary",
]
