"""Correcting the skill router, and making it forget."""

from typing import Unpack

from turnstream.client.base import BaseClient
from turnstream.contract.corrections import CorrectSkill, WithdrawSkillCorrection
from turnstream.contract.feedback import Correction, CorrectionKind
from turnstream.contract.limits import check_id
from turnstream.contract.log import Accepted, Metadata, Turn
from turnstream.skills.catalog.storage import Storage
from turnstream.skills.state.corrections import read_corrections
from turnstream.skills.state.forgetting import forget_learned


class SkillCorrectionsClient(BaseClient):
    async def correct_skill(
        self,
        text: str | None = None,
        *,
        session_id: str | None = None,
        turn: Turn | None = None,
        skill: str | None = None,
        not_skill: str | None = None,
        catalog: str | None = None,
        event_id: str | None = None,
        agent_id: str | None = None,
        **metadata: Unpack[Metadata],
    ) -> Accepted:
        """The skills half of `feedback`. Returns once the correction is recorded."""
        event = CorrectSkill(
            text=text,
            session_id=session_id,
            turn=turn,
            skill=skill,
            not_skill=not_skill,
            catalog=catalog,
            event_id=event_id,
            agent_id=agent_id,
            **metadata,
        )
        return (await self.request(event)).reply_as(Accepted)

    async def skill_corrections(self) -> list[Correction]:
        """Those in force in every catalogue, the newest first."""
        found = []
        for catalog in await Storage(self.log).versions():
            for one in await read_corrections(self.log.counters, catalog):
                names: dict[CorrectionKind, str | None]
                names = {"skill": one.skill, "not_skill": one.not_skill}
                found += [
                    Correction(one.id, kind, name, one.time, catalog, one.session_id, one.turn)
                    for kind, name in names.items()
                    if name
                ]
        return sorted(found, key=lambda correction: -correction.time)

    async def withdraw_skill_correction(self, correction: Correction) -> None:
        """It withdraws both halves of a correction that named a right item and a wrong one."""
        event = WithdrawSkillCorrection(
            correction_id=correction.id,
            session_id=correction.session_id,
            catalog=correction.catalog or "",
        )
        (await self.request(event)).reply_as(Accepted)

    async def forget_learned(self, catalog: str, *, sessionless_only: bool = False) -> None:
        """Remove a catalogue's learned queries, corrections and counts of use, for good.

        With `sessionless_only`, only the queries and corrections that belong to no session go.
        """
        check_id("catalog", catalog)
        if sessionless_only:
            for correction in await self.skill_corrections():
                if (correction.catalog, correction.session_id) == (catalog, None):
                    await self.withdraw_skill_correction(correction)
        await forget_learned(self.log.counters, catalog, sessionless_only=sessionless_only)
