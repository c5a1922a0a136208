"""Handling a search."""

from hashlib import blake2b
from typing import NamedTuple

from msgspec import structs

from turnstream.contract.codec import encode
from turnstream.contract.skills import Match, Ranked, Search, Searched, SearchReply, search_id_of
from turnstream.log.service import Moment, Outcome
from turnstream.message.text import estimate_tokens
from turnstream.models.encoder import ENCODER_REVISION
from turnstream.settings import Settings
from turnstream.skills.catalog.library import Edition, Library
from turnstream.skills.handlers.plan import Asker, Planner
from turnstream.skills.handlers.queries import Queries
from turnstream.skills.ranking import (
    Hit,
    Ranking,
    Situation,
    Usage,
    pack_query,
    rank,
    render_search,
)
from turnstream.skills.state.session import Session
from turnstream.skills.state.topic import Topic, topic_of
from turnstream.skills.suggestions import MOST_SUGGESTED, render_suggestions


class _Answer(NamedTuple):
    edition: Edition
    ranking: Ranking
    cached: bool
    degraded: bool
    vector: bytes | None = None
    shared: bytes | None = None


class Searcher:
    def __init__(
        self, settings: Settings, library: Library, planner: Planner, queries: Queries
    ) -> None:
        self._library, self._planner, self._queries = library, planner, queries
        self._learning = settings.learning
        self._tuning = _digest(settings.ranker, settings.synonyms, ENCODER_REVISION)

    async def search(self, event: Search, session: Session, moment: Moment) -> Outcome:
        # A message's answer depends on the turns before it, so it is never cached.
        query_hash = "" if event.context else await self._queries.hash(event)
        answer = await self._repeat(event, session, query_hash)
        answer = answer or await self._rank(event, session, moment)
        edition, ranking = answer.edition, answer.ranking
        routed = event.context and await self._planner.is_routed()
        result = _result(event, answer, routed)
        if event.trial:
            return Outcome([], result)
        record = Searched(
            search_id=result.search_id,
            catalog=event.catalog,
            agent_id=event.agent_id,
            query_hash=query_hash,
            signature=self._signature(edition) if query_hash and not answer.degraded else "",
            matches=tuple(Ranked(hit.key, hit.score, hit.fits, hit.why) for hit in ranking.hits),
            matched=ranking.matched,
            indexed=ranking.indexed,
            popular=ranking.popular,
            cached=answer.cached,
            tokens=estimate_tokens(result.context if event.context else result.text),
            encoder=ENCODER_REVISION if answer.vector else None,
            suggested=tuple(match.key for match in result.suggestions),
            firm=tuple(hit.key for hit in ranking.hits if hit.firm),
            lead=tuple(hit.lead for hit in ranking.hits),
            follow_up=ranking.follow_up,
            degraded=answer.degraded,
            tokens_saved=edition.tokens_saved if routed and not event.past else 0,
        )
        return Outcome([record], result, answer.vector)

    async def _repeat(self, event: Search, session: Session, query_hash: str) -> _Answer | None:
        """The answer that this very event already had, or that the same query had and still has."""
        same_event = session.search(search_id_of(event))
        earlier = same_event or session.earlier(query_hash)
        if event.trial or earlier is None:
            return None
        edition = await self._library.current(event.catalog)
        if not same_event and earlier.signature != self._signature(edition):
            return None
        asker = await self._planner.asker(event.agent_id, event.catalog)
        ranking = _ranking_of(earlier, edition, asker)
        vector = await self._queries.of_search(event.stream, earlier) if self._learning else None
        return _Answer(edition, ranking, earlier.cached or not same_event, earlier.degraded, vector)

    async def _rank(self, event: Search, session: Session, moment: Moment) -> _Answer:
        edition, options = await self._library.current(event.catalog), self._queries.options
        query = await self._queries.read(event.query, edition)
        by_meaning = options.ranker == "hybrid" and bool(edition.items)
        embedder = self._queries.embedder
        texts = [query.text] if by_meaning and not moment.hurried else []
        vectors, shared = await embedder.encode(texts)
        asker = await self._planner.asker(event.agent_id, event.catalog)
        topic = topic_of(session, event.catalog, moment.now_ms) if event.context else Topic()
        situation = Situation(await _usage(edition, asker), event.scope, event.exclude, topic)
        ranking = rank(edition.index, query.whole, vectors, options, situation)
        if query.steps and ranking.is_near:
            of_steps, _ = await embedder.encode([step.text for step in query.steps if vectors])
            ranking = rank(edition.index, query, [*vectors, *of_steps], options, situation)
        teaches = self._learning and not (query.asks_nothing or event.past)
        return _Answer(
            edition,
            ranking,
            cached=False,
            degraded=by_meaning and not vectors,
            vector=pack_query(vectors[0]) if teaches and vectors else None,
            shared=shared if event.context else None,
        )

    def _signature(self, edition: Edition) -> str:
        """An answer is not repeated once there is a better one to give."""
        state = edition.version, len(edition.items), edition.skimmed, edition.embedded
        return _digest(*state, edition.index.corrections.version, self._tuning)


async def _usage(edition: Edition, asker: Asker) -> Usage:
    statistics = edition.statistics
    in_group = await statistics.group_uses(asker.group) if asker.group else {}
    return Usage(statistics.uses, in_group, statistics.failures, asker.warm)


def _ranking_of(earlier: Searched, edition: Edition, asker: Asker) -> Ranking:
    leads = earlier.lead or [0.0] * len(earlier.matches)
    hits = tuple(
        Hit(m.key, m.score, m.key in asker.warm, m.fits, m.why, lead, m.key in earlier.firm)
        for m, lead in zip(earlier.matches, leads, strict=True)
        if m.key in edition.items
    )
    popular = tuple(key for key in earlier.popular if key in edition.items)
    return Ranking(hits, earlier.matched, earlier.indexed, popular, earlier.follow_up)


def _result(event: Search, answer: _Answer, routed: bool) -> SearchReply:
    edition, ranking, cached = answer.edition, answer.ranking, answer.cached
    matches = tuple(
        Match(
            **structs.asdict(edition.capability(hit.key, hit.warm)),
            score=hit.score,
            fits=hit.fits,
            why=hit.why,
        )
        for hit in ranking.hits
    )
    suggestions = tuple(match for match in matches if match.fits)[:MOST_SUGGESTED]
    return SearchReply(
        search_id=search_id_of(event),
        matches=matches,
        text=render_search(ranking, edition.items, names_only=event.names_only, cached=cached),
        cached=cached,
        matched=ranking.matched,
        indexed=ranking.indexed,
        suggestions=suggestions,
        context=render_suggestions(suggestions),
        follow_up=ranking.follow_up,
        degraded=answer.degraded,
        encoding=answer.shared,
        routed=routed,
        version=edition.version if edition.complete else None,
    )


def _digest(*parts: object) -> str:
    return blake2b(encode(parts), digest_size=10).hexdigest()
