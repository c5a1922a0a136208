"""`capability_search`: an index of items, the rankers over it, and the text of a result."""

from turnstream.skills.catalog.item import summary
from turnstream.skills.ranking.index import Index
from turnstream.skills.ranking.query import Options
from turnstream.skills.ranking.render import render_search
from turnstream.skills.ranking.search import search

__all__ = ["Index", "Options", "render_search", "search", "summary"]
