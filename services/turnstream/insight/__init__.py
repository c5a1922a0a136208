"""Where an agent fails its users: trouble, each session's summary, the lists and the report."""

import turnstream.log  # noqa: F401  (The log still imports this package, and must load first.)
