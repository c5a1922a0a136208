"""Writing everything out as JSON Lines."""

from collections.abc import AsyncIterator, Sequence
from typing import BinaryIO

import msgspec

from turnstream.contract.codec import encode
from turnstream.contract.log import Transferred
from turnstream.log import Log
from turnstream.log.admin import archive, dead
from turnstream.log.admin.tally import Tally
from turnstream.log.keys import PartitionKeys
from turnstream.log.service import Spec
from turnstream.log.shared import batches
from turnstream.log.streams import EVENT_PAGE, FORKED, pages, time_of
from turnstream.log.worker.intake import receive


async def export(log: Log, specs: Sequence[Spec], output: BinaryIO) -> Transferred:
    await log.store.connect()
    totals, written = Transferred(), 0
    async for line in _lines(log, specs, totals):
        output.write(encode(line) + b"\n")
        written += 1
    output.write(encode(archive.End(written)) + b"\n")
    return totals


async def _lines(
    log: Log, specs: Sequence[Spec], totals: Transferred
) -> AsyncIterator[archive.Line]:
    yield archive.Header(archive.FORMAT)
    # Each part is read before the one that it refers to or turns into, so that a live export
    # misses nothing: an event that is committed meanwhile stands twice, and counts once.
    for name in sorted(await log.shared.versions()):
        if document := await log.shared.get(name):
            totals.documents += 1
            yield archive.DocumentLine(name, document.data)
    for names in batches(sorted({name async for name in log.blobs.names()}), 20):
        for name, blob in zip(names, await log.blobs.get(names), strict=True):
            if blob is not None:
                totals.blobs += 1
                yield archive.BlobLine(name, blob)

    loose = Tally()
    for keys in log.store.partitions:
        for spec in specs:
            async for data in _waiting(log, keys, spec):
                totals.waiting_events += 1
                yield archive.WaitingLine(spec.inbox, data)
        for key in sorted({key async for key in log.store.scan(keys.prefix)}):
            if key.startswith(keys.loose_counter("")):
                table = key.removeprefix(keys.loose_counter(""))
                for field, count in (await log.store.call("HGETALL", key)).items():
                    loose[table, field] += int(count)
            async for record in _records(log, keys, key, totals):
                yield record
    for (table, field), count in sorted(loose.items()):
        yield archive.CounterLine(table, field, count)
    for letter in sorted([x async for x in dead.letters(log)], key=lambda x: time_of(x.entry_id)):
        totals.dead_letters += 1
        yield archive.DeadLine(letter.inbox, time_of(letter.entry_id), letter.reason, letter.data)


async def _waiting(log: Log, keys: PartitionKeys, spec: Spec) -> AsyncIterator[bytes]:
    """Requests are left out: nobody will be waiting for their answers."""
    async for page in pages(log.store, keys.inbox(spec.inbox), size=EVENT_PAGE):
        for entry_id, fields in page:
            arrival = receive(spec, entry_id, fields, keys.number, len(log.store.partitions))
            if arrival.deadline_ms is None:
                # Encoded anew, so that an event_id made from its inbox id goes with it.
                yield encode(arrival.event) if arrival.event else fields.get(b"data", b"")


async def _records(
    log: Log, keys: PartitionKeys, key: str, totals: Transferred
) -> AsyncIterator[archive.RecordLine]:
    stream = keys.stream_at(key)
    if stream is None or stream.kind == "throwaway":
        return
    totals.streams += 1
    async for page in pages(log.store, key):
        totals.records += len(page)
        for entry_id, fields in page:
            service, record = fields[b"service"].decode(), msgspec.json.decode(fields[b"data"])
            yield archive.RecordLine(
                stream.kind, stream.id, entry_id.decode(), service, record, FORKED in fields
            )
