"""What is kept of a query in place of its text: a keyed hash and, for a while, its embedding."""

import asyncio
import secrets
from contextlib import suppress
from hashlib import blake2b

from turnstream.contract.codec import encode
from turnstream.contract.errors import Unavailable
from turnstream.contract.log import Stream
from turnstream.contract.skills import Search, Searched
from turnstream.log import Log
from turnstream.models.encoder import ENCODER_REVISION
from turnstream.skills.catalog.embedding import Embedder
from turnstream.skills.fold import SPEC
from turnstream.skills.ranking import Options, Wording, pack_query, read_wording

# A longer text is read in a thread, so that it holds up no other request.
_READ_AT_ONCE = 4000


async def read_aside(text: str, options: Options) -> Wording:
    if len(text) <= _READ_AT_ONCE:
        return read_wording(text, options.synonyms)
    return await asyncio.to_thread(read_wording, text, options.synonyms)


class QueryHasher:
    """The key stays in Redis, outside records and exports, so a hash cannot be guessed from."""

    def __init__(self, log: Log) -> None:
        self._store, self._key = log.store, secrets.token_bytes(32)

    async def share_key(self) -> None:
        await self._store.connect()
        name = self._store.keys.shared("query_hash_key")
        # On a full Redis this replica keeps a key of its own, which costs only cache hits.
        with suppress(Unavailable):
            await self._store.call("SET", name, self._key, "NX")
        self._key = await self._store.call("GET", name) or self._key

    def hash(self, event: Search) -> str:
        # The stream is part of it, so that one query has no common hash across sessions.
        asked = event.stream.id, event.agent_id, event.catalog, event.scope, event.exclude
        data = encode((*asked, event.query.split()))
        return blake2b(data, digest_size=10, key=self._key).hexdigest()


class QueryVectors:
    def __init__(self, log: Log, embedder: Embedder, options: Options) -> None:
        self._log, self._embedder, self._options = log, embedder, options

    async def of_text(self, text: str, *, wait: bool = False) -> bytes | None:
        """None while there is no encoder. With `wait`, one that is loading is waited for."""
        if wait:
            await self._embedder.wait_while_loading()
        wording = await read_aside(text, self._options)
        encoding = self._embedder.encode_query(wording.whole.encoded)
        return pack_query(await encoding) if encoding else None

    async def of_search(self, stream: Stream, search: Searched) -> bytes | None:
        if search.encoder != ENCODER_REVISION:
            return None
        return search.vector or await self._log.attachments.get(SPEC, stream, search.event_id)
