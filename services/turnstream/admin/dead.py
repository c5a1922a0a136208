"""Dead letters: events that could not be handled, kept for seven days."""

from collections.abc import AsyncIterator, Sequence
from typing import NamedTuple

from turnstream.admin.backup.archive import DeadLine
from turnstream.admin.erasure.append_only import ask_for_rewrite
from turnstream.contract.errors import NotFound
from turnstream.contract.log import DeadLetter, Inbox
from turnstream.log import Log
from turnstream.log.commit import DEAD_LETTER_MS
from turnstream.log.inboxes import EVENT_PAGE, every_inbox, register
from turnstream.log.keys import PartitionKeys
from turnstream.log.script import Key, script
from turnstream.log.streams import pages, time_of
from turnstream.log.worker.intake import envelope_of


@script
def _restore_dead(*, dead: Key, time: int, data: bytes, reason: str, kept_ms: int) -> int: ...


class Letter(NamedTuple):
    keys: PartitionKeys
    inbox: Inbox
    entry_id: bytes
    data: bytes
    reason: str

    @property
    def id(self) -> str:
        return f"{self.inbox}:{self.keys.number}:{self.entry_id.decode()}"

    def described(self) -> DeadLetter:
        envelope, time = envelope_of(self.data), time_of(self.entry_id)
        return DeadLetter(
            self.id, self.inbox, self.reason, time, envelope.session_id, envelope.event_id
        )


async def letters(
    log: Log, partitions: Sequence[PartitionKeys] | None = None
) -> AsyncIterator[Letter]:
    """Those that exist now: one that is retried and dies again is not met twice."""
    now, inboxes = b"%d" % await log.store.now_ms(), await every_inbox(log.store, log.specs)
    for keys in partitions or log.store.partitions:
        for inbox in inboxes:
            async for page in pages(log.store, keys.dead(inbox), end=now, size=EVENT_PAGE):
                for entry_id, fields in page:
                    yield Letter(keys, inbox, entry_id, fields[b"data"], fields[b"reason"].decode())


async def remove(log: Log, letter: Letter) -> None:
    await log.store.call("XDEL", letter.keys.dead(letter.inbox), letter.entry_id)


async def settle(log: Log, ids: Sequence[str] | None, *, retry: bool) -> int:
    """Remove these dead letters (all, for None), first publishing them anew if `retry`."""
    wanted = set(ids or ())
    if wanted and (unknown := wanted - {letter.id async for letter in letters(log)}):
        raise NotFound(f"there is no dead letter {min(unknown)!r}; `turnstream dead list` has them")
    settled = 0
    async for letter in letters(log):
        if ids is None or letter.id in wanted:
            if retry:
                stream_id = envelope_of(letter.data).stream_id
                await log.publisher.add(letter.inbox, stream_id, letter.data)
            await remove(log, letter)
            settled += 1
    if settled and not retry:
        await ask_for_rewrite(log.store)
    return settled


async def restore(log: Log, line: DeadLine) -> int:
    """Under its own time. Returns 0 if it is there already."""
    await register(log.store, [line.inbox])
    key = log.store.partition_for(envelope_of(line.data).stream_id).dead(line.inbox)
    time, data, reason = line.time, line.data, line.reason
    letter = _restore_dead(dead=key, time=time, data=data, reason=reason, kept_ms=DEAD_LETTER_MS)
    return await log.store.eval(letter)


async def trim(log: Log) -> None:
    oldest = await log.store.now_ms() - DEAD_LETTER_MS
    for inbox in await every_inbox(log.store, log.specs):
        for keys in log.store.partitions:
            await log.store.call("XTRIM", keys.dead(inbox), "MINID", oldest)
