"""`capability_search`: an index of items, the rankers over it, and the text of a result."""

from turnstream.skills.ranking.index import Index
from turnstream.skills.ranking.learned import LearnedQueries, pack_query
from turnstream.skills.ranking.meaning import embedding_texts
from turnstream.skills.ranking.query import Options, Query, read_query
from turnstream.skills.ranking.render import render_search, summary
from turnstream.skills.ranking.rerank import Usage
from turnstream.skills.ranking.result import Hit, Ranking, Situation
from turnstream.skills.ranking.search import rank, search

__all__ = [
    "Hit",
    "Index",
    "LearnedQueries",
    "Options",
    "Query",
    "Ranking",
    "Situation",
    "Usage",
    "embedding_texts",
    "pack_query",
    "rank",
    "read_query",
    "render_search",
    "search",
    "summary",
]
