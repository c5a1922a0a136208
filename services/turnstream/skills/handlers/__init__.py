"""One handler for each kind of query."""
