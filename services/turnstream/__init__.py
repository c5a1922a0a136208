"""Emotion, skill routing and intent for AI agent hosts, event-sourced on Redis Streams."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from turnstream.client import Client
    from turnstream.client.blocking import SyncClient
    from turnstream.contract.errors import TurnstreamError

__all__ = ["Client", "SyncClient", "TurnstreamError"]

_HOMES = {
    "Client": "turnstream.client",
    "SyncClient": "turnstream.client.blocking",
    "TurnstreamError": "turnstream.contract.errors",
}


def __getattr__(name: str) -> Any:
    """Imported on first use, so that the command line starts at once."""
    from importlib import import_module

    if name not in _HOMES:
        raise AttributeError(f"module 'turnstream' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
