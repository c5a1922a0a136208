"""`capability_load`: finding what was asked for, and the text that a model gets for it."""

from turnstream.skills.loading.load import load_item
from turnstream.skills.loading.lookup import find_item, find_resource
from turnstream.skills.loading.render import needs_brief, render_load, render_resource
from turnstream.skills.loading.written_brief import accept_brief, brief_prompt

__all__ = [
    "accept_brief",
    "brief_prompt",
    "find_item",
    "find_resource",
    "load_item",
    "needs_brief",
    "render_load",
    "render_resource",
]
