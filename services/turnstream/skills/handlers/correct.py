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
from turnstream.log import Log
from turnstream.log.service import Outcome
from turnstream.models.encoder import ENCODER_REVISION
from turnstream.skills.catalog.library import Edition, Library
from turnstream.skills.handlers.queries import Queries
from turnstream.skills.state.session import Session

_RECORDS_READ = 1000


class Corrector:
    def __init__(self, log: Log, library: Library, queries: Queries) -> None:
        self._log, self._library, self._queries = log, library, queries

    async def correct(self, event: CorrectSkill, session: Session, now: int) -> Outcome:
        search = await self._search_of_turn(event, session)
        catalog = event.catalog or (search.catalog if search else DEFAULT_CATALOG)
        edition = await self._library.current(catalog)
        right, wrong = [
            (await edition.find(name)).key if name else None
            for name in (event.skill, event.not_skill)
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
            now,
            instead_of,
        )
        vector = await self._vector(event, search, edition)
        record = SkillCorrected(correction=correction, vector=vector, encoder=ENCODER_REVISION)
        return Outcome(await edition.learning.held.add(record))

    async def withdraw(self, event: WithdrawSkillCorrection) -> Outcome:
        held = (await self._library.current(event.catalog)).learning.held
        return Outcome(await held.withdraw(event.correction_id, event.session_id))

    async def _vector(
        self, event: CorrectSkill, search: Searched | None, edition: Edition
    ) -> bytes:
        if event.text is not None:
            if vector := await self._queries.of_text(event.text, edition, wait=True):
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
        if vector := await self._queries.of_search(event.stream, search):
            return vector
        raise NotFound(
            "the embedding of that turn was not kept, or is older than `teach_hours`; "
            "give the `text`",
            code="text_needed",
        )

    async def _search_of_turn(self, event: CorrectSkill, session: Session) -> Searched | None:
        """The turn's first search, which is the user's own message if that was searched."""
        if event.turn is None or event.session_id is None:
            return None
        found = [search for search in session.searches if str(search.turn) == str(event.turn)]
        if not found:
            records = await self._log.streams.latest(event.stream, _RECORDS_READ)
            found = [
                msgspec.convert(record, Searched)
                for record in records
                if record["type"] == "searched" and str(record.get("turn")) == str(event.turn)
            ]
        return found[0] if found else None
