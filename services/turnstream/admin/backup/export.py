"""Writing everything out as JSON Lines."""

import shutil
from collections.abc import AsyncIterator
from tempfile import SpooledTemporaryFile
from typing import IO, BinaryIO

import msgspec

from turnstream.admin import dead
from turnstream.admin.backup import archive
from turnstream.admin.erasure.erase import finish_erasures
from turnstream.admin.rebuilding.replay import COUNTS
from turnstream.admin.stored import Stored, read_stored
from turnstream.contract.codec import encode
from turnstream.contract.log import Stream, Transferred
from turnstream.log import Log
from turnstream.log.forgotten import read_cuts
from turnstream.log.inboxes import waiting
from turnstream.log.keys import PartitionKeys
from turnstream.log.maintenance import locked
from turnstream.log.service import Tally, tally_of
from turnstream.log.shared import batches
from turnstream.log.streams import FORKED, Entry, position, time_of
from turnstream.log.worker.intake import envelope_of, receive

_SPOOL_BYTES = 64_000_000


async def export(log: Log, output: BinaryIO) -> Transferred:
    await finish_erasures(log)
    work = _Export(log)
    # Each part is read before the one that it refers to or turns into, so that a live export
    # misses nothing: an event that is committed meanwhile stands twice, and counts once.
    await work.write(work.shared(), output)
    for keys in log.store.partitions:
        # Retention must not move counts meanwhile, and a slow reader must not keep the lock held.
        with SpooledTemporaryFile(_SPOOL_BYTES) as spool:
            async with locked(log.store, keys) as lock:
                await work.write(work.partition(keys), spool)
                await lock.confirm()
            spool.seek(0)
            shutil.copyfileobj(spool, output)
    await work.write(work.rest(), output)
    output.write(encode(archive.End(work.lines)) + b"\n")
    return work.totals


class _Export:
    def __init__(self, log: Log) -> None:
        self._log, self._store = log, log.store
        self._specs = {spec.inbox: spec for spec in log.specs}
        self._loose, self._cuts = Tally(), dict[bytes, bytes]()
        self.totals, self.lines = Transferred(), 0

    async def write(self, lines: AsyncIterator[archive.Line], output: IO[bytes]) -> None:
        async for line in lines:
            output.write(encode(line) + b"\n")
            self.lines += 1

    async def shared(self) -> AsyncIterator[archive.Line]:
        log = self._log
        yield archive.Header(archive.FORMAT)
        async for digest, erasure in log.erasures:
            yield archive.ErasureLine(digest, erasure.time, erasure.packed())
        for name in sorted(await log.shared.versions()):
            if document := await log.shared.get(name):
                self.totals.documents += 1
                yield archive.DocumentLine(name, document.data)
        for names in batches(sorted({name async for name in log.blobs.names()}), 20):
            for name, blob in zip(names, await log.blobs.get(names), strict=True):
                if blob is not None:
                    self.totals.blobs += 1
                    yield archive.BlobLine(name, blob)

    async def partition(self, keys: PartitionKeys) -> AsyncIterator[archive.Line]:
        async for inbox, page in waiting(self._store, self._log.specs, keys):
            for entry in page:
                if (data := self._event(keys, inbox, entry)) is not None:
                    self.totals.waiting_events += 1
                    yield archive.WaitingLine(inbox, data)
        streams = set[Stream]()
        for key in {key async for key in self._store.scan(keys.prefix)}:
            if key.startswith(keys.loose_counter("")):
                table = key.removeprefix(keys.loose_counter(""))
                for field, count in (await self._log.counters.read_loose(keys, table)).items():
                    self._loose[table, field] += count
            elif stream := keys.stream_at(key):
                streams.add(stream)
        async for stored in read_stored(self._log, keys, streams):
            async for line in self._stream(stored):
                yield line
        for name, cut in (await read_cuts(self._store, keys)).items():
            self._cuts[name] = max(cut, self._cuts.get(name, cut), key=position)

    async def rest(self) -> AsyncIterator[archive.Line]:
        for (table, field), count in sorted(self._loose.items()):
            yield archive.CounterLine(table, field, count)
        for name, cut in sorted(self._cuts.items()):
            yield archive.ForgottenLine(name, cut.decode())
        letters = [letter async for letter in dead.letters(self._log)]
        for each in sorted(letters, key=lambda letter: time_of(letter.entry_id)):
            self.totals.dead_letters += 1
            yield archive.DeadLine(each.inbox, time_of(each.entry_id), each.reason, each.data)

    def _event(self, keys: PartitionKeys, inbox: str, entry: Entry) -> bytes | None:
        """Requests are left out: nobody will be waiting for their answers."""
        data = entry[1].get(b"data", b"")
        if spec := self._specs.get(inbox):
            arrival = receive(spec, *entry, keys.number, len(self._store.partitions))
            if arrival.deadline_ms:
                return None
            if arrival.event and envelope_of(data).event_id is None:
                # Encoded anew, so that an event_id made from its inbox id goes with it.
                return encode(arrival.event)
        return data

    async def _stream(self, stored: Stored) -> AsyncIterator[archive.Line]:
        (kind, name), base = stored.stream, stored.base
        assert kind != "throwaway"
        self.totals.streams += stored.exists
        self.totals.records += stored.length
        if base.cut:
            states = {service: msgspec.Raw(state) for service, state in base.states.items()}
            ids = base.cut.decode(), base.first.decode()
            yield archive.BaseLine(kind, name, *ids, states, base.summary, base.counts)
        async for entry_id, fields in stored.entries():
            counts = None
            if COUNTS in fields:
                tally = tally_of(msgspec.msgpack.decode(fields[COUNTS]))
                counts = [(*place, by) for place, by in tally.items()]
            service, record = fields[b"service"].decode(), msgspec.json.decode(fields[b"data"])
            fork = FORKED in fields, int(fields.get(FORKED, 1))
            yield archive.RecordLine(kind, name, entry_id.decode(), service, record, *fork, counts)
