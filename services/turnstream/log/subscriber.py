"""A FastStream batch subscriber on one Redis stream, which ends at its first error.

Left alone, FastStream would carry on from its last id, and redis-py would reconnect. Either could
skip entries that a Redis which lost writes has brought back.
"""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from faststream import AckPolicy, StreamMessage
from faststream.redis import RedisBroker, StreamSub
from redis import exceptions

from turnstream.log.connection import cancellable, connection_options
from turnstream.log.store import CALL_SECONDS, Store
from turnstream.log.streams import Entry

BATCH = 100
_BLOCK_MS = 2000


class _Watch:
    """It stands in for FastStream's logger, which alone is told of most errors."""

    def __init__(self) -> None:
        self.failure: asyncio.Future[BaseException] = asyncio.get_running_loop().create_future()
        self._connected = False

    def log(self, *_: Any, exc_info: Any = None, **__: Any) -> None:
        if exc_info and not self.failure.done():
            self.failure.set_result(exc_info)

    async def connect_once(self, connection: Any) -> None:
        if self._connected:
            raise exceptions.ConnectionError("the subscriber's connection was lost")
        self._connected = True
        await connection.on_connect()


async def _parse(batch: Any) -> StreamMessage[Any]:
    """FastStream's own parser would decode every entry, and fail on a malformed one."""
    return StreamMessage(batch, body=b"")


async def _entries(message: StreamMessage[Any]) -> Any:
    return zip(message.raw_message["message_ids"], message.raw_message["data"], strict=True)


async def subscribe(
    store: Store, key: str, take: Callable[[list[Entry]], Awaitable[None]], **reading: Any
) -> None:
    """Nothing more is read until `take` returns. `reading` are options of a `StreamSub`."""
    watch = _Watch()
    # One slot lives on one node, so a plain broker also serves Redis Cluster: a moved slot is
    # an error like any other, and the next subscriber looks the node up again.
    node = (await store.node_for(key)).connection_pool.connection_kwargs
    options: dict[str, Any] = {
        **connection_options(store.url),
        **{name: node[name] for name in ("host", "port") if name in node},
        "protocol": None,
        "socket_timeout": CALL_SECONDS + _BLOCK_MS / 1000,
        "redis_connect_func": watch.connect_once,
    }
    broker = RedisBroker(
        store.url, apply_types=False, graceful_timeout=None, logger=watch, **options
    )
    subscriber = broker.subscriber(
        stream=StreamSub(key, batch=True, max_records=BATCH, polling_interval=_BLOCK_MS, **reading),
        parser=_parse,
        decoder=_entries,
        ack_policy=AckPolicy.MANUAL,
        no_reply=True,
    )

    @subscriber
    async def handle(entries: Any) -> None:
        await take(list(entries))

    ends: list[asyncio.Future[Any]] = [watch.failure, asyncio.create_task(store.until_failover())]
    try:
        await store.guard(cancellable(broker.start()))
        await asyncio.wait([*ends, *subscriber.tasks], return_when=asyncio.FIRST_COMPLETED)
    finally:
        ends += subscriber.tasks
        for end in ends:
            end.cancel()
        # FastStream forgets its tasks when it stops, and with them their errors.
        endings = asyncio.gather(*ends, return_exceptions=True)
        await broker.stop()
    raise next(
        (error for error in await endings if isinstance(error, Exception)),
        exceptions.ConnectionError("the subscriber has stopped"),
    )
