"""Recreating from the records all that commits derived from them."""
