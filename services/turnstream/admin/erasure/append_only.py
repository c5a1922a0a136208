"""Rewriting Redis's append-only file, which keeps deleted text until then."""

import asyncio
import logging
import secrets
from typing import Any

from redis.exceptions import NoPermissionError, ResponseError

from turnstream.log.connection import is_outage
from turnstream.log.keys import Keys
from turnstream.log.maintenance import Change
from turnstream.log.shared import Values
from turnstream.log.store import Store
from turnstream.machine.running import find_running

logger = logging.getLogger(__name__)

DUE = "rewrite-due"
"""The value that exists from an erase until the file has been rewritten."""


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


async def ask_for_rewrite(store: Store) -> None:
    """The Redis of `up` is rewritten by `up` itself, which watches only its own namespace."""
    keys, running = store.keys, find_running(store.settings.home)
    if running and running.redis_url == store.url:
        keys = Keys(running.namespace)
    await store.each([keys.shared(DUE)], "SET", secrets.token_hex(8))


async def rewrite_due(store: Store) -> bytes | None:
    return await Values(store).get(DUE)


async def rewrite_if_due(store: Store) -> None:
    """However many workers call it, there is one attempt in 45 s. A failure leaves it due."""
    erasure = await rewrite_due(store)
    if not (erasure and await Values(store).take_turn("rewrite-turn", 45)):
        return
    for address, node in (await store.servers()).items():
        if not await store.guard(_rewrite_if_kept(node), 3600):
            logger.warning("erased text is still in the append-only file of %s", address)
            return
    due = store.keys.shared(DUE)
    await Change().expect(erasure, "GET", due).unlink(due).run(store)


async def _rewrite_if_kept(node: Any) -> bool:
    try:
        return not (await node.info("persistence")).get("aof_enabled") or await rewrite(node)
    except ResponseError as error:
        if is_outage(error) and not isinstance(error, NoPermissionError):
            raise
        # A provider that hides the command keeps the file in its own way.
        return "unknown command" in str(error)
