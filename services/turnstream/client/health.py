"""What probes and metrics ask of Redis itself."""

from typing import NamedTuple

from turnstream.client.base import BaseClient


class Memory(NamedTuple):
    """In bytes. A managed Redis may not say."""

    used: int | None
    limit: int | None


class HealthClient(BaseClient):
    async def ping(self) -> None:
        """Raises `Unavailable` unless Redis answers."""
        await self.log.store.now_ms()

    async def redis_memory(self) -> dict[str, Memory]:
        """By address: the one server, or each master that holds part of the log."""
        servers = await self.log.store.server_facts()
        return {
            address: Memory(facts.get("used_memory"), facts.get("maxmemory"))
            for address, facts in servers.items()
        }
