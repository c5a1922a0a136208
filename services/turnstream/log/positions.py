"""Whether a reader's position in a stream still means what it did."""

from turnstream.contract.log import Stream
from turnstream.log.store import Store
from turnstream.log.streams import START as START
from turnstream.log.streams import Streams


async def can_resume(store: Store, stream: Stream, position: str) -> bool:
    return await Streams(store).can_resume(stream, position)
