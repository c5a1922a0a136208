"""A FastStream subscriber in a consumer group, on one partition's feed."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any

from faststream import AckPolicy
from faststream.redis import RedisBroker, StreamSub
from faststream.redis.annotations import RedisBatchStreamMessage

from turnstream.log.connection import connection_options
from turnstream.log.store import CALL_SECONDS, Store
from turnstream.log.streams import Entry

BATCH = 100
CONSUMER = "relay"
"""A lease gives each partition to one replica, so they share a name and leave no dead consumers."""
_BLOCK_MS = 2000


async def server_of(store: Store, feed: str) -> dict[str, Any]:
    """One slot lives on one node, so a plain broker also serves Redis Cluster."""
    options = (await store.node_for(feed)).connection_pool.connection_kwargs
    return {name: options[name] for name in ("host", "port") if name in options}


@asynccontextmanager
async def subscribed(
    url: str,
    server: dict[str, Any],
    feed: str,
    group: str,
    take: Callable[[list[Entry]], Awaitable[None]],
) -> AsyncIterator[None]:
    """Nothing more is read until `take` returns. It acknowledges each entry by itself."""
    options = connection_options(url) | server
    options |= {"protocol": None, "logger": None, "socket_timeout": CALL_SECONDS + _BLOCK_MS / 1000}
    broker = RedisBroker(url, graceful_timeout=None, **options)
    stream = StreamSub(
        feed,
        group=group,
        consumer=CONSUMER,
        batch=True,
        max_records=BATCH,
        polling_interval=_BLOCK_MS,
        # The caller makes the group. If it is gone again, it must not be made at the feed's end.
        declare=False,
    )

    @broker.subscriber(stream=stream, ack_policy=AckPolicy.MANUAL, no_reply=True)
    async def handle(message: RedisBatchStreamMessage) -> None:
        batch = message.raw_message
        await take(list(zip(batch["message_ids"], batch["data"], strict=True)))

    try:
        await broker.start()
        yield
    finally:
        await broker.stop()
