"""Listing corrections, taking them back, and making the skill router forget."""

import asyncio
from collections.abc import Container

from msgspec import UNSET, structs

from turnstream.client.base import BaseClient
from turnstream.client.routes import route
from turnstream.contract.corrections import WithdrawSkillCorrection
from turnstream.contract.errors import InvalidInput
from turnstream.contract.feedback import Correction, Corrections
from turnstream.contract.intent import WithdrawIntentCorrection
from turnstream.contract.limits import check_id
from turnstream.corrections.listing import rows_of
from turnstream.corrections.shelf import Shelf, unknown_correction
from turnstream.intent.document import intents_in_force
from turnstream.skills.catalog.entries import merge
from turnstream.skills.catalog.storage import Storage
from turnstream.skills.state.forgetting import forget_learned

_MOST_LISTED = 10_000


class CorrectionsClient(BaseClient):
    @route("GET /v1/feedback")
    async def corrections(
        self,
        *,
        session_id: str | None = None,
        catalog: str | None = None,
        offset: int = 0,
        limit: int = 100,
    ) -> Corrections:
        """Each feedback that was not withdrawn, with its state, the newest first."""
        if offset < 0 or not 1 <= limit <= _MOST_LISTED:
            raise InvalidInput(f"`offset` starts at 0, and `limit` is from 1 to {_MOST_LISTED:,}")
        found = [
            each
            for each in await self._corrections()
            if session_id in (None, each.session_id) and catalog in (None, each.catalog)
        ]
        return Corrections(found[offset : offset + limit], len(found))

    async def withdraw(self, *correction_ids: str) -> Corrections:
        """Take corrections back. If one of the ids is unknown, none is withdrawn."""
        if not correction_ids:
            return Corrections([], 0)
        return await self._withdraw(correction_ids[0], list(correction_ids[1:]))

    @route("DELETE /v1/feedback/{correction_id}")
    async def _withdraw(self, correction_id: str, also: list[str] | None = None) -> Corrections:
        """Withdraw what one feedback taught, and what those in `also` did."""
        wanted = {correction_id, *(also or ())}
        found = [each for each in await self._corrections() if each.id in wanted]
        if wanted - {each.id for each in found}:
            raise unknown_correction()
        for each in found:
            if each.catalog:
                await self._withdraw_skill(each, each.catalog)
            if each.intent is not UNSET:
                event = WithdrawIntentCorrection(correction_id=each.id, session_id=each.session_id)
                await self.request(event)
        return Corrections([structs.replace(each, state="withdrawn") for each in found], len(found))

    async def forget_learned(self, catalog: str, *, sessionless_only: bool = False) -> None:
        """Remove a catalogue's learned queries, corrections and counts of use, for good.

        With `sessionless_only`, only the queries and corrections that belong to no session go.
        """
        check_id("catalog", catalog)
        if sessionless_only:
            for each in await self._corrections():
                if (each.catalog, each.session_id) == (catalog, None):
                    await self._withdraw_skill(each, catalog)
        await forget_learned(self.log.counters, catalog, sessionless_only=sessionless_only)

    async def _withdraw_skill(self, row: Correction, catalog: str) -> None:
        await self.request(
            WithdrawSkillCorrection(
                correction_id=row.id, session_id=row.session_id, catalog=catalog
            )
        )

    async def _corrections(self) -> list[Correction]:
        counters, storage = self.log.counters, Storage(self.log)
        stored = await Shelf().read_all(counters)
        intents = (await intents_in_force(self.log)).intents
        names: dict[str | None, Container[str]] = {None: intents}
        for catalog in await storage.versions():
            if held := await Shelf(catalog).read_all(counters):
                stored += held
                sources = (await storage.read(catalog)).sources
                names[catalog] = (await asyncio.to_thread(merge, sources)).entries
        return rows_of(stored, names)
