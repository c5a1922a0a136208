"""`capability_search`: an index of items, the rankers over it, and the text of a result."""

from turnstream.skills.ranking.index import Index
from turnstream.skills.ranking.learned import LearnedQueries, pack_query
from turnstream.skills.ranking.meaning import embedding_texts
from turnstream.skills.ranking.query import Options, query_text
from turnstream.skills.ranking.render import render_search, summary
from turnstream.skills.ranking.rerank import Usage
from turnstream.skills.ranking.search import Hit, Ranking, begin_search, finish_search, search

__all__ = [
    "Hit",
    "Index",
    "LearnedQueries",
    "Options",
    "Ranking",
    "Usage",
    "begin_search",
    "embedding_texts",
    "finish_search",
    "pack_query",
    "query_text",
    "render_search",
    "search",
    "summary",
]
