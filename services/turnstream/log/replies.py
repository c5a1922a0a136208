"""Waiting for workers' replies, all on one subscription."""

import asyncio
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any, TypeVar

import msgspec

from turnstream.contract.errors import Problem, Unavailable
from turnstream.log.store import Store

T = TypeVar("T")

_NULL = msgspec.Raw(b"null")
_UNANSWERED_PINGS = 6


class Answer(msgspec.Struct, frozen=True, omit_defaults=True):
    """What a commit publishes: the event's first record, the service's reply, or an error."""

    ticket: str
    id: str | None = None
    record: msgspec.Raw = _NULL
    reply: msgspec.Raw = _NULL
    error: Problem | None = None
    status: int = 200

    def record_as(self, shape: type[T]) -> T:
        return msgspec.json.decode(self.record, type=shape)

    def reply_as(self, shape: type[T]) -> T:
        return msgspec.json.decode(self.reply, type=shape)


class Replies:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._tickets = count()
        self._waiting: dict[str, asyncio.Future[Answer | Unavailable]] = {}
        self._listener: asyncio.Task[None] | None = None
        self._subscribing = asyncio.Lock()
        self.address = secrets.token_hex(12)

    async def listen(self) -> None:
        """Returns once Redis has confirmed the subscription, so that no reply can be missed."""
        if self._listener is None or self._listener.done():
            await self._store.guard(self._subscribe())

    async def _subscribe(self) -> None:
        async with self._subscribing:
            if self._listener is not None and not self._listener.done():
                return
            node = await self._store.node_for(*await self._store.shared_keys("partitions"))
            pubsub: Any = node.pubsub()
            try:
                await pubsub.subscribe(self._store.keys.reply_channel(self.address))
                await pubsub.get_message(timeout=None)
            except BaseException:
                await pubsub.aclose()
                raise
            self._listener = asyncio.create_task(self._deliver(pubsub))

    async def _deliver(self, pubsub: Any) -> None:
        decode = msgspec.json.Decoder(Answer).decode
        connection, unanswered = pubsub.connection, 0

        async def ping() -> None:
            """A server that hangs closes nothing, while replies go to its successor."""
            nonlocal unanswered
            while unanswered < _UNANSWERED_PINGS:
                await asyncio.sleep(1)
                unanswered += 1
                await connection.send_command("PING")
            raise TimeoutError

        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(ping())
                tasks.create_task(self._store.until_failover())
                while True:
                    kind, *_, payload = await connection.read_response()
                    unanswered = 0
                    if kind == b"message":
                        answer = decode(payload)
                        if (waiter := self._waiting.get(answer.ticket)) and not waiter.done():
                            waiter.set_result(answer)
        except Exception:
            lost = Unavailable("the connection to Redis was lost while waiting; try again")
            for waiter in self._waiting.values():
                if not waiter.done():
                    waiter.set_result(lost)
        finally:
            self._listener = None
            await pubsub.aclose()

    @contextmanager
    def ticket(self) -> Iterator[tuple[str, asyncio.Future[Answer | Unavailable]]]:
        ticket = str(next(self._tickets))
        self._waiting[ticket] = asyncio.get_running_loop().create_future()
        try:
            yield ticket, self._waiting[ticket]
        finally:
            del self._waiting[ticket]

    async def close(self) -> None:
        if listener := self._listener:
            listener.cancel()
            await asyncio.wait([listener])
