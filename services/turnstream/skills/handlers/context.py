"""What every handler works with: the catalogues, the encoder, and the agent that asks."""

import asyncio
from collections.abc import Collection
from functools import partial
from typing import NamedTuple

from turnstream.contract.log import Stream
from turnstream.contract.skills import Searched
from turnstream.log import Log
from turnstream.models.encoder import ENCODER_REVISION
from turnstream.settings import Settings
from turnstream.skills.catalog.embedding import Embedder
from turnstream.skills.catalog.library import Edition, Library
from turnstream.skills.fold import SPEC
from turnstream.skills.loading.brief_writer import Briefs
from turnstream.skills.ranking.learned import pack_query
from turnstream.skills.ranking.query import Options, Query, read_query
from turnstream.skills.state.agent import Agent

# A longer text is read in a thread, so that it holds up no other request.
_READ_AT_ONCE = 4000


class Asker(NamedTuple):
    """What a search, a load or a use needs to know of the agent behind it."""

    group: str | None = None
    warm: Collection[str] = ()


class Context:
    def __init__(self, settings: Settings, log: Log) -> None:
        self.settings, self.log = settings, log
        self.options = Options(settings.ranker, settings.synonyms)
        self.library = Library(settings, log)
        self.embedder = Embedder(settings, self.library)
        self.briefs = Briefs.configured(settings, self.library)

    async def is_routed(self) -> bool:
        return (await self.library.storage.routing()).mode == "routed"

    async def asker(self, agent_id: str | None, catalog: str) -> Asker:
        if agent_id is None:
            return Asker()
        agent: Agent = await self.log.projections.state(SPEC, Stream("agent", agent_id))
        seats = agent.standing_in(catalog).seats
        return Asker(agent.group or None, seats if seats and await self.is_routed() else ())

    async def read(self, text: str, edition: Edition) -> Query:
        encoder = self.embedder.encoder
        mend = partial(edition.index.mend, is_word=encoder.is_word) if encoder else str
        if len(text) <= _READ_AT_ONCE:
            return read_query(text, self.options, mend)
        return await asyncio.to_thread(read_query, text, self.options, mend)

    async def vector_of_text(self, text: str, edition: Edition) -> bytes | None:
        """None while there is no encoder."""
        encoded = await self.embedder.encode([(await self.read(text, edition)).text])
        return pack_query(encoded.vectors[0]) if encoded.vectors else None

    async def vector_of_search(self, stream: Stream, search: Searched) -> bytes | None:
        if search.encoder != ENCODER_REVISION:
            return None
        return search.vector or await self.log.attachments.get(SPEC, stream, search.event_id)
