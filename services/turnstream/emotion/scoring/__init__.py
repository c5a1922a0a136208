"""From a turn's text to its scores."""
