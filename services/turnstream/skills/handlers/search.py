"""Handling a search."""

from hashlib import blake2b
from typing import NamedTuple

from msgspec import structs

from turnstream.contract.codec import encode
from turnstream.contract.errors import Unavailable
from turnstream.contract.skills import Match, Search, SearchReply, search_id_of
from turnstream.log import Log
from turnstream.log.service import Moment, Outcome
from turnstream.message.text import estimate_tokens
from turnstream.models.encoder import ENCODER_REVISION
from turnstream.skills.catalog.library import Edition
from turnstream.skills.handlers.context import Asker, Context
from turnstream.skills.ranking.learned import pack_query
from turnstream.skills.ranking.render import render_search
from turnstream.skills.ranking.result import Ranking, Situation
from turnstream.skills.ranking.search import rank
from turnstream.skills.state.session import Session
from turnstream.skills.state.topic import Topic, topic_of
from turnstream.skills.suggestions import render_suggestions


class _Answer(NamedTuple):
    ranking: Ranking
    cached: bool
    degraded: bool
    vector: bytes | None = None
    shared: bytes | None = None


async def search(context: Context, event: Search, session: Session, moment: Moment) -> Outcome:
    edition = await context.library.current(event.catalog)
    asker = await context.asker(event.agent_id, event.catalog)
    # A message's answer depends on the turns before it, so it is never cached.
    query_hash = "" if event.context else await hash_of(event, context.log)
    signature = _signature(context, edition) if query_hash else ""
    same_event = session.search(search_id_of(event))
    earlier = None if event.trial else same_event or session.earlier(query_hash)
    if earlier and (same_event or earlier.signature == signature):
        ranking = Ranking.of(earlier, edition.items, asker.warm)
        learns = context.settings.learning
        vector = await context.vector_of_search(event.stream, earlier) if learns else None
        answer = _Answer(ranking, earlier.cached or not same_event, earlier.degraded, vector)
    else:
        topic = topic_of(session, event.catalog, moment.now_ms) if event.context else Topic()
        answer = await _rank(context, event, edition, asker, topic, moment.hurried)
    routed = event.context and await context.is_routed()
    reply = _reply(event, edition, answer, routed)
    if event.trial:
        return Outcome([], reply)
    record = structs.replace(
        answer.ranking.record(reply.search_id, event.catalog),
        agent_id=event.agent_id,
        query_hash=query_hash,
        signature="" if answer.degraded else signature,
        cached=answer.cached,
        tokens=estimate_tokens(reply.context if event.context else reply.text),
        encoder=ENCODER_REVISION if answer.vector else None,
        degraded=answer.degraded,
        tokens_saved=edition.tokens_saved if routed and not event.past else 0,
    )
    return Outcome([record], reply, answer.vector)


async def hash_of(event: Search, log: Log) -> str:
    """Empty if a full Redis has no room for the secret, which costs only a cache hit."""
    # The stream is part of it, so that one query has no common hash across sessions.
    asked = event.stream.id, event.agent_id, event.catalog, event.scope, event.exclude
    try:
        return _digest(*asked, event.query.split(), key=await log.shared.secret())
    except Unavailable:
        return ""


def _signature(context: Context, edition: Edition) -> str:
    """An answer is not repeated once there is a better one to give."""
    state = edition.version, len(edition.items), edition.skimmed, edition.embedded
    tuning = context.settings.ranker, context.settings.synonyms, ENCODER_REVISION
    return _digest(state, edition.learning.held.corrections.version, tuning)


async def _rank(
    context: Context, event: Search, edition: Edition, asker: Asker, topic: Topic, hurried: bool
) -> _Answer:
    embedder, options, learning = context.embedder, context.options, edition.learning
    query = await context.read(event.query, edition)
    by_meaning = options.ranker == "hybrid" and bool(edition.items)
    texts = [query.text] if by_meaning and not hurried else []
    vectors, shared = await embedder.encode(texts, share=event.context)
    usage = await learning.usage(asker.group, asker.warm)
    situation = Situation(usage, event.scope, event.exclude, topic, learning.held.corrections)
    ranking = rank(edition.index, query.whole, vectors, options, situation)
    if query.steps and ranking.is_near:
        of_steps, _ = await embedder.encode([step.text for step in query.steps if vectors])
        ranking = rank(edition.index, query, [*vectors, *of_steps], options, situation)
    teaches = context.settings.learning and not (query.asks_nothing or event.past)
    return _Answer(
        ranking,
        cached=False,
        degraded=by_meaning and not vectors,
        vector=pack_query(vectors[0]) if teaches and vectors else None,
        shared=shared,
    )


def _reply(event: Search, edition: Edition, answer: _Answer, routed: bool) -> SearchReply:
    ranking, cached = answer.ranking, answer.cached
    matches = tuple(
        Match(
            **structs.asdict(edition.capability(hit.key, hit.warm)),
            score=hit.score,
            fits=hit.fits,
            why=hit.why,
        )
        for hit in ranking.hits
    )
    suggestions = tuple(match for match in matches if match.key in ranking.suggested)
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


def _digest(*parts: object, key: bytes = b"") -> str:
    return blake2b(encode(parts), digest_size=10, key=key).hexdigest()
