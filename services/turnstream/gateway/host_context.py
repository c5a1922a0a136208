"""What hosts leave out, remembered briefly in Redis so that any gateway replica can supply it."""

import asyncio
import hashlib
from collections.abc import Iterable

from turnstream.contract.codec import encode
from turnstream.contract.skills import Capability, Load, Search
from turnstream.log import Log
from turnstream.log.publish import new_id
from turnstream.skills.prose import plain_name

_SEARCH_SECONDS = 600
_PROMPT_SECONDS = 24 * 3600
_REDELIVERY_SECONDS = 5


def digest(*parts: object) -> str:
    return hashlib.sha256(encode(parts)).hexdigest()[:32]


async def remember_offers(
    log: Log, search: Search, search_id: str, offered: Iterable[Capability]
) -> None:
    names = {name for item in offered for name in (item.name, item.key)}
    keys = [await _offer_key(log, search, name) for name in names]
    await asyncio.gather(
        *(log.store.call("SET", key, search_id, "EX", _SEARCH_SECONDS) for key in keys)
    )


async def search_behind(log: Log, load: Load) -> str | None:
    """The latest search that offered this agent the item."""
    search_id = await log.store.call("GET", await _offer_key(log, load, load.name))
    return search_id.decode() if search_id else None


async def begin_turn(log: Log, session_id: str, turn: str) -> None:
    await log.store.call("SET", await _key(log, "turn", session_id), turn, "EX", _PROMPT_SECONDS)


async def current_turn(log: Log, session_id: str) -> str:
    """The turn that the last prompt began. With no prompt hook, a turn lasts a few seconds."""
    key = await _key(log, "turn", session_id)
    await log.store.call("SET", key, new_id(), "NX", "EX", _REDELIVERY_SECONDS)
    turn = await log.store.call("GET", key)
    return turn.decode() if turn else new_id()


async def _offer_key(log: Log, event: Search | Load, name: str) -> str:
    return await _key(log, "offer", event.catalog, event.agent_id, plain_name(name))


async def _key(log: Log, kind: str, *parts: object) -> str:
    await log.store.connect()
    return log.store.keys.shared(f"recall:{kind}:{digest(*parts)}")
