"""Removing data: on request, and when it is old."""
