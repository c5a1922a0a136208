"""Commands that measure a service on a user's labelled file."""
