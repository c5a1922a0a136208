"""Erasing a session, a user or an agent. If it is cut short, the next `tidy` finishes it."""

import json
from collections import Counter
from contextlib import suppress

from turnstream.admin import dead
from turnstream.admin.erasure.append_only import ask_for_rewrite
from turnstream.admin.erasure.personal import erase_personal
from turnstream.admin.erasure.removal import erase_from_feed, remove_stream
from turnstream.admin.rebuilding.upgrade import upgrade
from turnstream.admin.stored import common_fields, read_one
from turnstream.contract.codec import encode
from turnstream.contract.log import Stream
from turnstream.insight.directory import sessions_labelled
from turnstream.insight.summary import MORE_USERS
from turnstream.log import Log, inboxes
from turnstream.log.erasures import Erasure, Target
from turnstream.log.inboxes import waiting
from turnstream.log.keys import PartitionKeys
from turnstream.log.maintenance import LAPSE_MS, WAIT_SECONDS, Busy, Lock, locked
from turnstream.log.ownership import owned_table
from turnstream.log.worker.intake import Envelope, envelope_of


def targets_of(event: Envelope) -> list[Target]:
    """An erasure of either takes the event."""
    home = Target("agent", event.agent_id or "")
    home = Target("session", event.session_id) if event.session_id else home
    return [home, Target("user", event.user_id or "")]


async def erase(log: Log, target: Target) -> Counter[str]:
    """Counts `streams`, `records`, `waiting_events` and `dead_letters`."""
    store, gone = log.store, Counter[str]()
    places = await store.every_partition()
    if target.kind == "session":
        places = [store.partition_for(target.id)]
    for keys in places:
        await log.erasures.begin(keys, target)
    for keys in places:
        gone += await _finish(log, keys, target, WAIT_SECONDS)
    return gone


async def finish_erasures(log: Log) -> None:
    for keys in await log.store.every_partition():
        for target in await log.erasures.unfinished(keys):
            # Long enough for the lock of a killed erase to lapse.
            with suppress(Busy):
                await _finish(log, keys, target, LAPSE_MS / 1000 + 1)


async def _finish(log: Log, keys: PartitionKeys, target: Target, seconds: float) -> Counter[str]:
    async with locked(log.store, keys, seconds) as lock:
        erasing = _Erasing(log, lock, target, await log.store.now_ms())
        # Somebody else may have finished it, and the id may be in use again.
        if target in await log.erasures.unfinished(keys):
            await upgrade(log, lock)
            await erasing.run()
            await ask_for_rewrite(log.store)
            await log.erasures.finish(lock, target)
    return erasing.gone


class _Erasing:
    """One partition's part. Each thing is noted as erased before it is removed."""

    def __init__(self, log: Log, lock: Lock, target: Target, now: int) -> None:
        self._log, self._store = log, log.store
        self._lock, self._keys, self._target, self._now = lock, lock.keys, target, now
        self._targets = {target}
        """With a user's sessions, as they are found."""
        self.gone = Counter[str]()

    async def run(self) -> None:
        kind, target_id = self._target
        await self._note(self._target, [])
        await self._find_sessions()
        # Waiting events go first, so that no commit can bring a stream back or add a dead letter.
        await self._remove_events()
        await self._find_sessions()
        for each, stream_id in self._targets:
            if each != "user" and self._store.partition_for(stream_id) == self._keys:
                stored = await read_one(self._log, Stream(each, stream_id))
                event_ids = [common_fields(entry).event_id async for entry in stored.entries()]
                await self._note(Target(each, stream_id), event_ids)
                removed = await remove_stream(self._lock, stored)
                assert removed
                self.gone.update(streams=removed.exists, records=removed.length)
        if kind == "user":
            self.gone["records"] += await erase_personal(
                self._log, self._lock, self._target, self._now
            )
        sessions = [each.id for each in self._targets if each.kind == "session"]
        named = None if kind == "session" else b'"%s_id":%s' % (kind.encode(), encode(target_id))
        await erase_from_feed(self._store, self._keys, sessions, await self._store.now_ms(), named)

    async def _note(self, target: Target, event_ids: list[str]) -> None:
        await self._log.erasures.note(target.digest, Erasure.of_events(self._now, event_ids))

    async def _remove_events(self) -> None:
        store, keys = self._store, self._keys
        async for inbox, page in waiting(store, self._log.specs, keys):
            found = {id_: fields.get(b"data", b"") for id_, fields in page}
            if found := {id_: data for id_, data in found.items() if self._owns(data)}:
                for names in map(envelope_of, found.values()):
                    if names.session_id and names.event_id:
                        await self._note(targets_of(names)[0], [names.event_id])
                self.gone["waiting_events"] += await inboxes.remove(store, keys, inbox, [*found])
        # An event that was added to the wrong partition is a dead letter there.
        places = None if self._target.kind == "session" else [keys]
        async for letter in dead.letters(self._log, places):
            if self._owns(letter.data, malformed=True):
                await dead.remove(self._log, letter)
                self.gone["dead_letters"] += 1

    async def _find_sessions(self) -> None:
        """Those with a record of the user's, and those that are about to get one."""
        (kind, user_id), store, keys = self._target, self._store, self._keys
        if kind != "user":
            return
        found: set[str] = set()
        async for _, page in waiting(store, self._log.specs, keys):
            names = (envelope_of(fields.get(b"data", b"")) for _, fields in page)
            found |= {n.session_id for n in names if n.session_id and n.user_id == user_id}
        found |= await sessions_labelled(store, keys, f"user:{user_id}")
        # A summary has room for only so many users.
        for session_id in await sessions_labelled(store, keys, MORE_USERS) - found:
            stored = await read_one(self._log, Stream("session", session_id))
            taught = owned_table(self._target.digest) in (each[0] for each in stored.base.counts)
            if taught or user_id in {common_fields(e).user_id async for e in stored.entries()}:
                found.add(session_id)
        self._targets |= {Target("session", session_id) for session_id in found}

    def _owns(self, data: bytes, *, malformed: bool = False) -> bool:
        names = envelope_of(data)
        if self._targets.intersection(targets_of(names)):
            return True
        if names.session_id or not (malformed or names == Envelope()):
            return False
        # Whose it is cannot be read, so any mention of the id counts.
        ids = (target.id for target in self._targets)
        return any(encode(id_) in data or json.dumps(id_).encode() in data for id_ in ids)
