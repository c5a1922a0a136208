"""`capability_load`: finding what was asked for, and the text that a model gets for it."""

from turnstream.skills.loading.load import load_item
from turnstream.skills.loading.lookup import find_item

__all__ = ["find_item", "load_item"]
