"""When sessions, users and agents were erased, so that what came before does not come back."""

from collections.abc import AsyncIterator, Iterable, Sequence
from hashlib import blake2b
from itertools import chain
from typing import Literal, NamedTuple

from turnstream.contract.codec import decode, encode
from turnstream.contract.log import Event
from turnstream.log.keys import PartitionKeys
from turnstream.log.maintenance import Change, Lock
from turnstream.log.script import Key, script
from turnstream.log.shared import batches
from turnstream.log.store import Store

MOST_ERASURES = 250_000
_DIGEST_BYTES = 6


@script
def _note_erasure(
    *, times: Key, events: Key, name: bytes, time: int, digests: bytes, most: int
) -> None: ...


class Target(NamedTuple):
    kind: Literal["session", "user", "agent"]
    id: str

    @property
    def digest(self) -> bytes:
        return blake2b(encode(self), digest_size=12).digest()


def _digest(event_id: str) -> bytes:
    return blake2b(event_id.encode(), digest_size=_DIGEST_BYTES).digest()


class Erasure(NamedTuple):
    time: int = 0
    """In Unix milliseconds; 0 if there has been none."""
    events: frozenset[bytes] = frozenset()
    """Digests of the ids of the events that it removed."""

    @classmethod
    def of_events(cls, time: int, event_ids: Iterable[str]) -> "Erasure":
        return cls(time, frozenset(map(_digest, event_ids)))

    @classmethod
    def unpack(cls, time: int, digests: bytes) -> "Erasure":
        starts = range(0, len(digests), _DIGEST_BYTES)
        return cls(time, frozenset(digests[at : at + _DIGEST_BYTES] for at in starts))

    def packed(self) -> bytes:
        return b"".join(sorted(self.events))

    def __or__(self, other: "Erasure") -> "Erasure":
        return Erasure(max(self.time, other.time), self.events | other.events)

    def removed(self, event_id: str) -> bool:
        return _digest(event_id) in self.events

    def covers(self, event: Event) -> bool:
        """Whether it occurred before the erasure, or is one of those that were erased."""
        before = event.occurred is not None and event.occurred <= self.time
        return before or self.removed(event.event_id or "")


class Erasures:
    """Those under way, and the latest `MOST_ERASURES`, each under a digest of its target."""

    def __init__(self, store: Store) -> None:
        self._store = store

    async def begin(self, keys: PartitionKeys, target: Target) -> None:
        await self._store.each([keys.erase_requests], "SADD", encode(target))

    async def unfinished(self, keys: PartitionKeys) -> list[Target]:
        """Whoever holds the partition's lock can finish one."""
        requests = await self._store.call("SMEMBERS", keys.erase_requests)
        return [decode(request, Target) for request in requests]

    async def finish(self, lock: Lock, target: Target) -> None:
        await lock.apply(Change().add("SREM", lock.keys.erase_requests, encode(target)))

    async def _keys(self) -> list[str]:
        return await self._store.shared_keys("erased", "erased-events")

    async def of(self, session_id: str | None, user_id: str | None = None) -> Erasure:
        """All that was erased of this session, or of this user."""
        targets = Target("session", session_id or ""), Target("user", user_id or "")
        session, user = await self.read([target.digest for target in targets])
        return session | user

    async def read(self, digests: Sequence[bytes]) -> list[Erasure]:
        times, events = await self._keys()
        reads = ((("ZSCORE", times, name), ("HGET", events, name)) for name in digests)
        notes = batches(await self._store.read(chain.from_iterable(reads)), 2)
        return [Erasure.unpack(int(float(time or 0)), packed or b"") for time, packed in notes]

    async def note(self, digest: bytes, erasure: Erasure) -> None:
        """It adds to what is known of that target."""
        times, events = await self._keys()
        (known,) = await self.read([digest])
        note = _note_erasure(
            times=times,
            events=events,
            name=digest,
            time=erasure.time,
            digests=(known | erasure).packed(),
            most=MOST_ERASURES,
        )
        await self._store.eval(note)

    async def __aiter__(self) -> AsyncIterator[tuple[bytes, Erasure]]:
        times, _ = await self._keys()
        for digests in batches(await self._store.call("ZRANGE", times, 0, -1), 500):
            for note in zip(digests, await self.read(digests), strict=True):
                yield note
