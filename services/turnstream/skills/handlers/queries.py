"""Reading a query, and what is kept in place of its text: a keyed hash, and its embedding."""

import asyncio
from functools import partial
from hashlib import blake2b

from turnstream.contract.codec import encode
from turnstream.contract.errors import Unavailable
from turnstream.contract.log import Stream
from turnstream.contract.skills import Search, Searched
from turnstream.log import Log
from turnstream.models.encoder import ENCODER_REVISION
from turnstream.skills.catalog.embedding import Embedder
from turnstream.skills.catalog.library import Edition
from turnstream.skills.fold import SPEC
from turnstream.skills.ranking import Options, Query, pack_query, read_query

# A longer text is read in a thread, so that it holds up no other request.
_READ_AT_ONCE = 4000


class Queries:
    def __init__(self, log: Log, embedder: Embedder, options: Options) -> None:
        self._log, self.embedder, self.options = log, embedder, options

    async def read(self, text: str, edition: Edition) -> Query:
        encoder = self.embedder.encoder
        mend = partial(edition.index.mend, is_word=encoder.is_word) if encoder else str
        if len(text) <= _READ_AT_ONCE:
            return read_query(text, self.options, mend)
        return await asyncio.to_thread(read_query, text, self.options, mend)

    async def hash(self, event: Search) -> str:
        """Empty if a full Redis has no room for the secret, which costs only a cache hit."""
        # The stream is part of it, so that one query has no common hash across sessions.
        asked = event.stream.id, event.agent_id, event.catalog, event.scope, event.exclude
        try:
            secret = await self._log.shared.secret()
        except Unavailable:
            return ""
        data = encode((*asked, event.query.split()))
        return blake2b(data, digest_size=10, key=secret).hexdigest()

    async def of_text(self, text: str, edition: Edition, *, wait: bool = False) -> bytes | None:
        """None while there is no encoder. With `wait`, one that is loading is waited for."""
        if wait:
            await self.embedder.wait_while_loading()
        encoded = await self.embedder.encode([(await self.read(text, edition)).text])
        return pack_query(encoded.vectors[0]) if encoded.vectors else None

    async def of_search(self, stream: Stream, search: Searched) -> bytes | None:
        if search.encoder != ENCODER_REVISION:
            return None
        return search.vector or await self._log.attachments.get(SPEC, stream, search.event_id)
