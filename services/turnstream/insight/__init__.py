"""Where an agent fails its users: trouble, each session's summary, the lists and the report."""
