"""Erasing a session, a user or an agent. If it is cut short, the next `tidy` finishes it."""

import json
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

import msgspec

from turnstream.admin import dead
from turnstream.admin.erasure import waiting
from turnstream.admin.erasure.append_only import ask_for_rewrite
from turnstream.admin.erasure.removal import erase_from_feed, remove_stream
from turnstream.admin.rebuilding.upgrade import upgrade
from turnstream.admin.stored import read_one
from turnstream.contract.codec import encode
from turnstream.contract.log import Stream
from turnstream.contract.session import Erased
from turnstream.insight.index import index_prefix
from turnstream.log import Log, inboxes
from turnstream.log.keys import PartitionKeys
from turnstream.log.maintenance import keys as admin_keys
from turnstream.log.maintenance.change import Change
from turnstream.log.maintenance.lock import LAPSE_MS, WAIT_SECONDS, Busy, Lock, locked
from turnstream.log.service import Spec


class Target(NamedTuple):
    kind: Literal["session", "user", "agent"]
    id: str


class _Named(msgspec.Struct):
    session_id: str | None = None
    user_id: str | None = None
    agent_id: str | None = None


async def erase(log: Log, specs: Sequence[Spec], session_id: str) -> Erased:
    gone = await erase_target(log, specs, Target("session", session_id))
    return Erased(session_id, gone["records"], gone["waiting_events"], gone["dead_letters"])


async def erase_target(log: Log, specs: Sequence[Spec], target: Target) -> Counter[str]:
    """Counts `streams`, `records`, `waiting_events` and `dead_letters`."""
    store, gone = log.store, Counter[str]()
    await store.connect()
    places = [store.partition_for(target.id)] if target.kind == "session" else store.partitions
    for keys in places:
        await store.each([admin_keys.erase_requests(keys)], "SADD", encode(target))
    for keys in places:
        gone += await _finish(log, specs, keys, target, WAIT_SECONDS)
    return gone


async def finish_erasures(log: Log, specs: Sequence[Spec]) -> None:
    await log.store.connect()
    for keys in log.store.partitions:
        for request in await log.store.call("SMEMBERS", admin_keys.erase_requests(keys)):
            # Long enough for the lock of a killed erase to lapse.
            with suppress(Busy):
                target = msgspec.json.decode(request, type=Target)
                await _finish(log, specs, keys, target, LAPSE_MS / 1000 + 1)


async def _finish(
    log: Log, specs: Sequence[Spec], keys: PartitionKeys, target: Target, seconds: float
) -> Counter[str]:
    requests, erasure = admin_keys.erase_requests(keys), _Erasure(log, specs, keys, target)
    async with locked(log.store, keys, seconds) as lock:
        # Somebody else may have finished it, and the id may be in use again.
        if encode(target) in await log.store.call("SMEMBERS", requests):
            await upgrade(log, specs, lock)
            await erasure.run(lock)
            await ask_for_rewrite(log.store)
            done = Change()
            done.add("SREM", requests, encode(target))
            await lock.apply(done)
    return erasure.gone


class _Erasure:
    """One partition's part."""

    def __init__(self, log: Log, specs: Sequence[Spec], keys: PartitionKeys, target: Target):
        self._log, self._store, self._specs = log, log.store, specs
        self._keys, self._target = keys, target
        self._sessions = {target.id} if target.kind == "session" else set()
        self.gone = Counter[str]()

    async def run(self, lock: Lock) -> None:
        kind, target_id = self._target
        if kind == "user":
            await self._find_sessions()
        # Waiting events go first, so that no commit can bring a stream back or add a dead letter.
        async for inbox, page in waiting.waiting(self._store, self._keys):
            ids = [id_ for id_, fields in page if self._owns(fields.get(b"data", b""))]
            self.gone["waiting_events"] += await inboxes.remove(self._store, self._keys, inbox, ids)
        # An event that was added to the wrong partition is a dead letter there.
        async for letter in dead.letters(self._log, None if kind == "session" else [self._keys]):
            if self._owns(letter.data, malformed=True):
                await dead.remove(self._log, letter)
                self.gone["dead_letters"] += 1
        if kind == "user":
            await self._find_sessions()
        streams = [Stream("session", session_id) for session_id in self._sessions]
        await self._remove([Stream("agent", target_id)] if kind == "agent" else streams, lock)

    async def _remove(self, streams: Collection[Stream], lock: Lock) -> None:
        (kind, target_id), span = self._target, (b"-", b"+")
        for stream in streams:
            if self._store.partition_for(stream.id) == self._keys:
                stored = await read_one(self._store, stream)
                removed = await remove_stream(self._log, self._specs, lock, stored)
                assert removed
                self.gone.update(streams=stored.exists, records=removed.records)
                span = removed[1:] if kind == "session" else span
        named = None if kind == "session" else b'"%s_id":%s' % (kind.encode(), encode(target_id))
        await erase_from_feed(self._store, self._keys, self._sessions, span, named)

    async def _find_sessions(self) -> None:
        """Those with a record of the user's, and those that are about to get one."""
        user_id = self._target.id
        async for _, page in waiting.waiting(self._store, self._keys):
            names = (_names_in(fields.get(b"data", b"")) for _, fields in page)
            self._sessions |= {
                n.session_id for n in names if n and n.session_id and n.user_id == user_id
            }
        prefix = index_prefix(f"user:{user_id}")
        start, end = b"[" + prefix, b"(" + prefix + b":"
        while members := await self._store.call(
            "ZRANGE", self._keys.index, start, end, "BYLEX", "LIMIT", 0, 1000
        ):
            self._sessions |= {member.removeprefix(prefix)[14:].decode() for member in members}
            start = b"(" + members[-1]

    def _owns(self, data: bytes, *, malformed: bool = False) -> bool:
        (kind, target_id), names = self._target, _names_in(data)
        if names and (
            names.session_id in self._sessions
            or (kind == "user" and names.user_id == target_id)
            or (kind == "agent" and names.agent_id == target_id and not names.session_id)
        ):
            return True
        if names and (names.session_id or not malformed):
            return False
        # Whose it is cannot be read, so any mention of the id counts.
        ids = self._sessions | {target_id}
        return any(encode(id_) in data or json.dumps(id_).encode() in data for id_ in ids)


def _names_in(data: bytes) -> _Named | None:
    try:
        return msgspec.json.decode(data, type=_Named)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return None
