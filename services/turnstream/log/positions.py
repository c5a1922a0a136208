"""Whether a reader's position in a stream still means what it did."""

from turnstream.contract.log import Stream
from turnstream.log.script import lua
from turnstream.log.store import Store

START = "0"
"""The position before a stream's first record."""

_CAN_RESUME = lua("can_resume")


async def can_resume(store: Store, stream: Stream, position: str) -> bool:
    """False after an erase, or when Redis has lost writes. Trimming old records changes nothing."""
    if position == START:
        return True
    await store.connect()
    key = store.partition_for(stream.id).records(stream)
    return bool(await store.run(_CAN_RESUME, [key], position))
