"""Corrections of the skill router: which item was right for a request, or which was wrong."""

from msgspec import UNSET, Struct, UnsetType

from turnstream.contract.catalog import DEFAULT_CATALOG
from turnstream.contract.feedback import CorrectionEvent
from turnstream.contract.limits import Id, check_text
from turnstream.contract.log import Record
from turnstream.contract.skills import ItemName


class CorrectSkill(CorrectionEvent, frozen=True, kw_only=True, tag="correct_skill"):
    """The request is `text`, or else the one searched in this session's `turn`."""

    text: str | None = None
    skill: ItemName | None = None
    not_skill: ItemName | None = None
    catalog: Id | None = None
    """By default, the catalogue that the turn searched, or else the default one."""

    def __post_init__(self) -> None:
        check_text("text", self.text or "")


class WithdrawSkillCorrection(
    CorrectionEvent, frozen=True, kw_only=True, tag="withdraw_skill_correction"
):
    """`session_id` and `catalog` are those of the correction."""

    correction_id: Id
    catalog: Id = DEFAULT_CATALOG


class SkillCorrection(Struct, frozen=True):
    """Its `id` is the `event_id` of the feedback that made it. It is stored field for field."""

    id: str
    catalog: str
    skill: str | None
    not_skill: str | None
    session_id: str | None
    turn: int | str | None
    time: int
    instead_of: str | UnsetType = UNSET
    """The corrected turn's first match, if that was not `skill`."""


class SkillCorrected(Record, frozen=True, kw_only=True, tag="skill_corrected"):
    correction: SkillCorrection
    vector: bytes
    """The request's embedding. The text is never kept."""
    encoder: str


class SkillCorrectionWithdrawn(Record, frozen=True, kw_only=True, tag="skill_correction_withdrawn"):
    correction: SkillCorrection
    vector: bytes
    encoder: str
