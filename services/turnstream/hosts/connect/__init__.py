"""Writing turnstream into a host's own files, and taking it out again."""
