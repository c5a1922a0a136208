"""Reading what a user names: folders of skills, saved tool lists and MCP configurations."""

from turnstream.skills.catalog.sources.host_rules import HostRules
from turnstream.skills.catalog.sources.paths import (
    read_items,
    read_local,
    read_named,
    read_path,
    source_name,
)

__all__ = ["HostRules", "read_items", "read_local", "read_named", "read_path", "source_name"]
