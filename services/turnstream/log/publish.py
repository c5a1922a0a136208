"""Putting events into inboxes."""

import asyncio
import secrets
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from typing import Any, TypeVar, cast

from msgspec import structs

from turnstream.contract.codec import as_received, encode
from turnstream.contract.errors import (
    InboxFull,
    InvalidInput,
    NoAnswer,
    Overloaded,
    Unavailable,
    error_from,
)
from turnstream.contract.log import VERSION, Event, Inbox, Request
from turnstream.log import inboxes, metrics
from turnstream.log.admission import Admission
from turnstream.log.replies import Answer, Replies
from turnstream.log.script import Call, MoreKeys, script
from turnstream.log.store import Store
from turnstream.settings import Settings

E = TypeVar("E", bound=Event)

WAIT_SECONDS = 30.0
_REPLICA_WAIT_MS = 2000


@script
def _publish(*, inboxes: MoreKeys, limit: int, data: bytes, route: Sequence[str]) -> bytes | int:
    """The first entry's id, or the place of a full inbox, in which case none was written.

    `route` are the fields that say where the first inbox's worker replies.
    """


def identified(event: E) -> E:
    """With an `event_id`, an event that is sent twice still counts once."""
    return event if event.event_id is not None else structs.replace(event, event_id=new_id())


def new_id() -> str:
    return secrets.token_hex(12)


class Publisher:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._store = store
        self._settings = settings
        self._replies = Replies(store)
        self._withdrawing: set[asyncio.Task[None]] = set()
        self.admission = Admission()

    async def publish(self, inbox: Inbox, event: Event, *, also: Sequence[Inbox] = ()) -> str:
        """Returns the event's id once Redis has it, in `inbox` and in each of `also`."""
        event = identified(checked(event))
        await self.add(inbox, event.stream.id, encode(event), also=also)
        return str(event.event_id)

    async def request(
        self,
        inbox: Inbox,
        event: Event,
        seconds: float = WAIT_SECONDS,
        *,
        also: Sequence[Inbox] = (),
        shed: bool = False,
    ) -> Answer:
        """Publish, and wait for the commit: a `Request` for its own duration, else `seconds`.

        With `shed`, a `Request` is refused at once if those ahead of it would use up its time.
        """
        event = identified(checked(event))
        if isinstance(event, Request):
            seconds = event.timeout_ms / 1000
        limited = shed and isinstance(event, Request)
        if limited and not self.admission.has_time(seconds):
            metrics.OVERLOADED.labels(inbox).inc()
            raise Overloaded(
                f"too many requests are waiting to answer this one in {seconds:g} s; "
                f"try again shortly, or add workers for the {inbox} inbox"
            )
        await self._replies.listen()
        queueing = self.admission.waiting(seconds) if limited else nullcontext()
        with self._replies.ticket() as (ticket, waiter), queueing:
            route = ("reply_to", self._replies.address, "ticket", ticket)
            entry_id = await self.add(inbox, event.stream.id, encode(event), *route, also=also)
            try:
                async with asyncio.timeout(seconds):
                    answer = await waiter
            except TimeoutError:
                if isinstance(event, Request):
                    self._withdraw(inbox, event.stream.id, entry_id)
                fate = "dropped" if isinstance(event, Request) else "kept for a worker"
                raise NoAnswer(
                    f"no worker answered in {seconds:g} s, and the event is {fate}; "
                    "`turnstream status` shows why"
                ) from None
        if isinstance(answer, Unavailable):
            raise answer
        if answer.error:
            raise error_from(answer.error, answer.status)
        return answer

    async def add(
        self, inbox: Inbox, stream_id: str, data: bytes, *route: str, also: Sequence[Inbox] = ()
    ) -> bytes:
        """Store bytes as they are, in the partition of `stream_id`: in every inbox or in none."""
        await self._store.connect()
        names, limit = [inbox, *also], self._settings.inbox_limit
        await inboxes.register(self._store, names)
        keys = list(map(self._store.partition_for(stream_id).inbox, names))
        run = self._replicated if self._settings.wait_replicas else self._store.eval
        stored = await run(_publish(inboxes=keys, limit=limit, data=data, route=route))
        if isinstance(stored, int):
            full = names[stored - 1]
            metrics.INBOX_REFUSALS.labels(full).inc()
            raise InboxFull(
                f"the {full} inbox is at its limit of {limit:,} events; "
                "try again shortly, or add workers"
            )
        return stored

    def _withdraw(self, inbox: Inbox, stream_id: str, entry_id: bytes) -> None:
        """With no worker running, its text would stay in Redis. The caller does not wait."""

        async def delete() -> None:
            with suppress(Unavailable):
                keys = self._store.partition_for(stream_id)
                await inboxes.remove(self._store, keys, inbox, [entry_id])

        task = asyncio.create_task(delete())
        self._withdrawing.add(task)
        task.add_done_callback(self._withdrawing.discard)

    async def _replicated(self, call: Call[bytes | int]) -> bytes | int:
        wanted = self._settings.wait_replicas
        # WAIT speaks only of the writes of its own connection.
        pipeline = (await self._store.node_for(call.keys[0])).pipeline(transaction=False)
        pipeline.eval(call.source, len(call.keys), *call.keys, *call.arguments)
        pipeline.wait(wanted, _REPLICA_WAIT_MS)
        stored, copies = await self._store.guard(_replies_to(pipeline))
        if isinstance(stored, bytes) and copies < wanted:
            raise Unavailable(
                f"only {copies} of {wanted} Redis replicas confirmed the event; "
                "send it again with the same event_id",
                code="not_replicated",
            )
        return cast(bytes | int, stored)

    async def close(self) -> None:
        await asyncio.gather(*self._withdrawing)
        await self._replies.close()


async def _replies_to(pipeline: Any) -> Any:
    replies = await pipeline.execute(raise_on_error=False)
    # Raised here, not by the pipeline, whose message would quote the event.
    if isinstance(replies[0], Exception):
        raise replies[0]
    return replies


def checked(event: E) -> E:
    """A Struct built in Python has not been validated; what a worker would refuse stops here."""
    event = as_received(event)
    if event.v > VERSION:
        raise InvalidInput(f"`v` is newer than {VERSION}, the version that this release speaks")
    return event
