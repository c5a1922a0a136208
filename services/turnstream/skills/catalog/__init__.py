"""Catalogues: reading their sources, storing them, and a replica's copy of them."""
