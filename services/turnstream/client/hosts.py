"""What hosts leave out, remembered briefly in Redis so that any gateway replica can supply it."""

import asyncio
import hashlib
from collections.abc import Iterable

from turnstream.client.base import BaseClient
from turnstream.contract.codec import encode
from turnstream.contract.skills import Capability
from turnstream.log.publish import new_id
from turnstream.skills.prose import plain_name

_SEARCH_SECONDS = 600
_TURN_SECONDS = 24 * 3600
_REDELIVERY_SECONDS = 5


class HostsClient(BaseClient):
    async def remember_offers(
        self, search_id: str, offered: Iterable[Capability], *, catalog: str, agent_id: str | None
    ) -> None:
        """For ten minutes, `search_that_offered` finds this search by any of these items."""
        names = {plain_name(name) for item in offered for name in (item.name, item.key)}
        value, seconds = search_id.encode(), _SEARCH_SECONDS
        keys = [_name("offer", catalog, agent_id, name) for name in names]
        await asyncio.gather(*(self.log.values.set(key, value, seconds=seconds) for key in keys))

    async def search_that_offered(
        self, name: str, *, catalog: str, agent_id: str | None
    ) -> str | None:
        search_id = await self.log.values.get(_name("offer", catalog, agent_id, plain_name(name)))
        return search_id.decode() if search_id else None

    async def begin_turn(self, session_id: str, turn: str) -> None:
        """For a host that has no ids for its turns."""
        await self.log.values.set(_name("turn", session_id), turn.encode(), seconds=_TURN_SECONDS)

    async def current_turn(self, session_id: str) -> str:
        """The turn that was begun last. If none was, a turn lasts a few seconds."""
        name, made = _name("turn", session_id), new_id().encode()
        return (await self.log.values.setdefault(name, made, seconds=_REDELIVERY_SECONDS)).decode()


def _name(kind: str, *parts: object) -> str:
    return f"host:{kind}:{hashlib.sha256(encode(parts)).hexdigest()[:32]}"
