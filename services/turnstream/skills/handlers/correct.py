"""Handling corrections, and their withdrawal."""

import msgspec
from msgspec import UNSET

from turnstream.contract.catalog import DEFAULT_CATALOG
from turnstream.contract.corrections import (
    CorrectSkill,
    SkillCorrected,
    SkillCorrection,
    WithdrawSkillCorrection,
)
from turnstream.contract.errors import Conflict, InvalidInput, NotFound
from turnstream.contract.skills import Searched
from turnstream.log.service import Moment, Outcome
from turnstream.models.encoder import ENCODER_REVISION
from turnstream.skills.catalog.library import Edition
from turnstream.skills.handlers.context import Context
from turnstream.skills.state.session import Session

_RECORDS_READ = 1000


async def correct(
    context: Context, event: CorrectSkill, session: Session, moment: Moment
) -> Outcome:
    search = await _search_of_turn(context, event, session)
    catalog = event.catalog or (search.catalog if search else DEFAULT_CATALOG)
    edition = await context.library.current(catalog)
    right, wrong = [
        (await edition.find(name)).key if name else None for name in (event.skill, event.not_skill)
    ]
    if right == wrong:
        raise InvalidInput("`skill` and `not_skill` name the same item; give one of them")
    first = search.matches[0].key if search and search.matches else right
    instead_of = first if first and right not in (None, first) else UNSET
    correction = SkillCorrection(
        str(event.event_id),
        catalog,
        right,
        wrong,
        event.session_id,
        event.turn,
        moment.now_ms,
        instead_of,
    )
    vector = await _vector(context, event, search, edition)
    record = SkillCorrected(correction=correction, vector=vector, encoder=ENCODER_REVISION)
    return Outcome(await edition.learning.held.add(record))


async def withdraw(context: Context, event: WithdrawSkillCorrection, *_: object) -> Outcome:
    held = (await context.library.current(event.catalog)).learning.held
    return Outcome(await held.withdraw(event.correction_id, event.session_id))


async def _vector(
    context: Context, event: CorrectSkill, search: Searched | None, edition: Edition
) -> bytes:
    if event.text is not None:
        await context.embedder.wait_while_loading()
        if vector := await context.vector_of_text(event.text, edition):
            return vector
        raise Conflict(
            "a correction needs the encoder, and searches now go by words alone",
            code="no_encoder",
        )
    if search is None:
        raise NotFound(
            "this session has no recent search in that `turn`; give the `text`",
            code="text_needed",
        )
    if vector := await context.vector_of_search(event.stream, search):
        return vector
    raise NotFound(
        "the embedding of that turn was not kept, or is older than `teach_hours`; give the `text`",
        code="text_needed",
    )


async def _search_of_turn(
    context: Context, event: CorrectSkill, session: Session
) -> Searched | None:
    """The turn's first search, which is the user's own message if that was searched."""
    if event.turn is None or event.session_id is None:
        return None
    found = [search for search in session.searches if str(search.turn) == str(event.turn)]
    if not found:
        records = await context.log.streams.latest(event.stream, _RECORDS_READ)
        found = [
            msgspec.convert(record, Searched)
            for record in records
            if record["type"] == "searched" and str(record.get("turn")) == str(event.turn)
        ]
    return found[0] if found else None
