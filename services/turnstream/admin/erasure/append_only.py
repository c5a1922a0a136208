"""Rewriting Redis's append-only file, which keeps deleted text until then."""

import asyncio
import logging
import secrets
from typing import Any

from redis.exceptions import NoPermissionError, ResponseError

from turnstream.log.connection import is_outage
from turnstream.log.maintenance.change import Change
from turnstream.log.shared import EACH_KEY
from turnstream.log.store import Store

logger = logging.getLogger(__name__)

DUE = "rewrite-due"
"""The shared key that exists from an erase until the file has been rewritten."""
_TURN, _TURN_MS = "rewrite-turn", 45_000


async def rewrite(node: Any) -> bool:
    """Whether a rewrite that began after this call has succeeded. It waits for the end."""
    await _at_rest(node)
    await node.execute_command("BGREWRITEAOF")
    return bool((await _at_rest(node))["aof_last_bgrewrite_status"] == "ok")


async def _at_rest(node: Any) -> Any:
    pause = 0.02
    while True:
        info = await node.info("persistence")
        if not (info["aof_rewrite_in_progress"] or info["aof_rewrite_scheduled"]):
            return info
        await asyncio.sleep(pause := min(2 * pause, 1))


async def note_erasure(store: Store) -> None:
    await store.run(EACH_KEY, [store.keys.shared(DUE)], "SET", secrets.token_hex(8))


async def rewrite_if_due(store: Store) -> None:
    """However many workers call it, there is one attempt in 45 s. A failure leaves it due."""
    await store.connect()
    due, turn = store.keys.shared(DUE), store.keys.shared(_TURN)
    erasure = await store.call("GET", due)
    if not erasure or await store.run(EACH_KEY, [turn], "SET", 1, "NX", "PX", _TURN_MS) == [None]:
        return
    for address, node in (await store.servers()).items():
        if not await store.guard(_rewrite_if_kept(node), 3600):
            logger.warning("erased text is still in the append-only file of %s", address)
            return
    done = Change()
    done.expect(erasure, "GET", due)
    done.add("DEL", due)
    await done.run(store)


async def _rewrite_if_kept(node: Any) -> bool:
    try:
        return not (await node.info("persistence")).get("aof_enabled") or await rewrite(node)
    except ResponseError as error:
        if is_outage(error) and not isinstance(error, NoPermissionError):
            raise
        # A provider that hides the command keeps the file in its own way.
        return "unknown command" in str(error)
