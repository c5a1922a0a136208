"""Handling a search."""

from hashlib import blake2b

from msgspec import structs

from turnstream.contract.codec import encode
from turnstream.contract.skills import Match, Ranked, Search, Searched, SearchResult, search_id_of
from turnstream.log.service import Outcome
from turnstream.models.encoder import ENCODER_REVISION
from turnstream.settings import Settings
from turnstream.skills.catalog.embedding import Embedder
from turnstream.skills.catalog.library import Edition, Library
from turnstream.skills.handlers.plan import Asker, Planner
from turnstream.skills.ranking import (
    Hit,
    Options,
    Ranking,
    Usage,
    begin_search,
    finish_search,
    pack_query,
    query_text,
    render_search,
)
from turnstream.skills.state.session import Session
from turnstream.text import estimate_tokens


class Searcher:
    def __init__(
        self,
        settings: Settings,
        options: Options,
        library: Library,
        embedder: Embedder,
        planner: Planner,
    ) -> None:
        self._options, self._learning = options, settings.learning
        self._library, self._embedder, self._planner = library, embedder, planner
        self._tuning = _digest(settings.ranker, settings.synonyms, ENCODER_REVISION)

    async def search(self, event: Search, session: Session) -> Outcome:
        # The stream is part of it, so that one query has no common hash across sessions.
        words = event.query.split()
        query_hash = _digest(event.stream.id, event.agent_id, event.catalog, event.scope, words)
        earlier = None if event.trial else session.earlier(query_hash)
        text = query_text(event.query, self._options)
        # Encoding is most of a search, so it runs while Redis is asked for the rest.
        encoding = None if earlier else self._embedder.encode_query(text)
        edition = await self._library.current(event.catalog)
        asker = await self._planner.asker(event.agent_id, event.catalog)
        signature = self._signature(edition)

        if earlier and earlier.signature == signature:
            cached, ranking, packed = True, _recalled(earlier, asker), earlier.vector
        else:
            encoding = encoding or self._embedder.encode_query(text)
            usage = await _usage(edition, asker)
            begun = begin_search(edition.index, event.query, self._options)
            vector = await encoding if encoding else None
            ranking = finish_search(begun, vector, usage, event.scope)
            cached = False
            packed = pack_query(vector) if self._learning and vector is not None else None

        result = _result(event, edition, ranking, cached)
        record = Searched(
            search_id=result.search_id,
            catalog=event.catalog,
            agent_id=event.agent_id,
            query_hash=query_hash,
            signature=signature,
            matches=tuple(Ranked(hit.key, hit.score, hit.fits, hit.why) for hit in ranking.hits),
            matched=ranking.matched,
            indexed=ranking.indexed,
            popular=ranking.popular,
            cached=cached,
            tokens=estimate_tokens(result.text),
            vector=packed,
            encoder=ENCODER_REVISION if packed else None,
        )
        return Outcome([] if event.trial else [record], result)

    def _signature(self, edition: Edition) -> str:
        """An answer by words alone is not repeated once there is a better one to give."""
        by_meaning = edition.embedded and self._embedder.encoder is not None
        return _digest(
            edition.version, len(edition.items), edition.skimmed, by_meaning, self._tuning
        )


async def _usage(edition: Edition, asker: Asker) -> Usage:
    statistics = edition.statistics
    in_group = await statistics.group_uses(asker.group) if asker.group else {}
    return Usage(statistics.uses, in_group, statistics.failures, asker.warm)


def _recalled(earlier: Searched, asker: Asker) -> Ranking:
    hits = (Hit(m.key, m.score, m.key in asker.warm, m.fits, m.why) for m in earlier.matches)
    return Ranking(tuple(hits), earlier.matched, earlier.indexed, earlier.popular)


def _result(event: Search, edition: Edition, ranking: Ranking, cached: bool) -> SearchResult:
    matches = tuple(
        Match(
            **structs.asdict(edition.capability(hit.key, hit.warm)),
            score=hit.score,
            fits=hit.fits,
            why=hit.why,
        )
        for hit in ranking.hits
    )
    text = render_search(ranking, edition.items, names_only=event.names_only, cached=cached)
    return SearchResult(
        search_id_of(event), matches, text, cached, ranking.matched, ranking.indexed
    )


def _digest(*parts: object) -> str:
    return blake2b(encode(parts), digest_size=10).hexdigest()
