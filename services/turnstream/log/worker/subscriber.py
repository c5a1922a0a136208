"""A FastStream batch subscriber on one inbox, from id 0, that ends at its first error."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, NoReturn

from faststream import StreamMessage
from faststream.redis import RedisBroker, StreamSub
from redis import exceptions
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from turnstream.log.connection import connection_options
from turnstream.log.store import CALL_SECONDS, Store
from turnstream.log.streams import Entry

_BLOCK_MS = 2000
_BATCH = 100


class _Tripwire:
    """FastStream would hide an error and carry on from its last id, and redis-py would reconnect.

    Either could skip entries that a Redis which lost writes has brought back.
    """

    def __init__(self) -> None:
        self.tripped: asyncio.Future[NoReturn] = asyncio.get_running_loop().create_future()
        self._connected = False

    async def guard(self, work: Awaitable[Any], seconds: float | None = None) -> Any:
        try:
            async with asyncio.timeout(seconds):
                return await work
        except Exception as error:
            if not self.tripped.done():
                self.tripped.set_exception(error)
            await asyncio.Event().wait()

    async def connect_once(self, connection: Any) -> None:
        if self._connected:
            raise exceptions.ConnectionError("the subscriber's connection was lost")
        self._connected = True
        await connection.on_connect()

    def as_retry(self) -> Retry:
        """redis-py passes every connection attempt and every command through its `Retry`."""
        guard = self.guard

        class Guarded(Retry):
            async def call_with_retry(self, do: Any, *_: Any, **__: Any) -> Any:
                return await guard(do(), CALL_SECONDS + _BLOCK_MS / 1000)

        return Guarded(NoBackoff(), 0)


async def subscribe(
    store: Store, inbox: str, deliver: Callable[[list[Entry]], Awaitable[None]]
) -> NoReturn:
    """Nothing more is read until `deliver` returns."""
    tripwire = _Tripwire()
    # One slot lives on one node, so a plain broker also serves Redis Cluster: a moved slot is
    # an error like any other, and the next subscriber looks the node up again.
    node = (await store.node_for(inbox)).connection_pool.connection_kwargs
    options: dict[str, Any] = {
        **connection_options(store.url),
        **{name: node[name] for name in ("host", "port") if name in node},
        "protocol": None,
        "retry": tripwire.as_retry(),
        "redis_connect_func": tripwire.connect_once,
        # FastStream's would print payloads.
        "logger": None,
    }
    broker = RedisBroker(store.url, apply_types=False, graceful_timeout=None, **options)
    stream = StreamSub(
        inbox, batch=True, last_id="0", max_records=_BATCH, polling_interval=_BLOCK_MS
    )

    async def as_read(batch: Any) -> StreamMessage[Any]:
        """FastStream's own parser would decode each entry, and encode the batch again."""
        return StreamMessage(batch, body=b"", correlation_id=inbox, message_id=inbox)

    async def entries_of(message: StreamMessage[Any]) -> Any:
        batch = message.raw_message
        return list(zip(batch["message_ids"], batch["data"], strict=True))

    @broker.subscriber(stream=stream, parser=as_read, decoder=entries_of, no_reply=True)
    async def take(entries: list[Entry]) -> None:
        await tripwire.guard(deliver(entries))

    starting = asyncio.create_task(tripwire.guard(broker.start()))
    try:
        await tripwire.tripped
    finally:
        starting.cancel()
        await broker.stop()
