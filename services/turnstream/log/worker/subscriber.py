"""A FastStream batch subscriber on one inbox, from id 0, that ends at its first error."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from copy import copy
from typing import Any, NoReturn, Self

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


class _Inbox(StreamSub[Any]):
    def __deepcopy__(self, _: Any) -> Self:
        """FastStream copies this for every batch, and it holds only strings and numbers."""
        return copy(self)


class _Tripwire:
    """FastStream would hide an error and carry on from its last id, and redis-py would reconnect.

    Either could skip entries that a Redis which lost writes has brought back.
    """

    def __init__(self) -> None:
        self.tripped: asyncio.Future[NoReturn] = asyncio.get_running_loop().create_future()
        self._connected = False

    async def guard(self, work: Awaitable[Any]) -> Any:
        try:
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

        async def in_time(do: Callable[[], Awaitable[Any]]) -> Any:
            async with asyncio.timeout(CALL_SECONDS + _BLOCK_MS / 1000):
                return await do()

        class Guarded(Retry):
            async def call_with_retry(self, do: Any, *_: Any, **__: Any) -> Any:
                return await guard(in_time(do))

        return Guarded(NoBackoff(), 0)


async def subscribe(
    store: Store,
    inbox: str,
    deliver: Callable[[Iterable[Entry]], Awaitable[None]],
    room: Callable[[], Awaitable[None]],
) -> NoReturn:
    """After each delivery, nothing more is read until `room` returns."""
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
    stream = _Inbox(inbox, batch=True, last_id="0", max_records=_BATCH, polling_interval=_BLOCK_MS)

    async def parse(batch: Any) -> StreamMessage[Any]:
        """Delivered from here, a batch is being committed while FastStream calls the handler."""
        await tripwire.guard(deliver(zip(batch["message_ids"], batch["data"], strict=True)))
        return StreamMessage(batch, body=b"", correlation_id=inbox, message_id=inbox)

    async def no_body(_: StreamMessage[Any]) -> None: ...

    @broker.subscriber(stream=stream, parser=parse, decoder=no_body, no_reply=True)
    async def hold_back(_: None) -> None:
        await room()

    starting = asyncio.create_task(tripwire.guard(broker.start()))
    try:
        await tripwire.tripped
    finally:
        starting.cancel()
        await broker.stop()
