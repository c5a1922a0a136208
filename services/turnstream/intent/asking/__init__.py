"""Asking an LLM: which paths may, what it is asked, and when to stop trying."""
