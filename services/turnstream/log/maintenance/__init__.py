"""Changing a partition outside a commit: under a lock, and only if nothing else has."""
