"""Bytes that a commit keeps beside an event's records for a while, such as a search's vector."""

from hashlib import blake2b

from turnstream.contract.codec import encode
from turnstream.contract.log import Stream
from turnstream.log.keys import PartitionKeys
from turnstream.log.service import Spec
from turnstream.log.store import Store


def attachment_key(keys: PartitionKeys, service: str, stream: Stream, event_id: str) -> str:
    return keys.attachment(blake2b(encode((service, stream, event_id)), digest_size=12).hexdigest())


class Attachments:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def get(self, spec: Spec, stream: Stream, event_id: str) -> bytes | None:
        """None once it has expired."""
        key = attachment_key(await self._store.home_of(stream.id), spec.name, stream, event_id)
        attachment: bytes | None = await self._store.call("GET", key)
        return attachment
