"""Commands that look after a deployment and its data."""
