"""The pure half of the skills service, as the log sees it."""

from turnstream.contract.agents import (
    Acknowledge,
    Acknowledged,
    AgentDescribed,
    Evaluated,
    FetchListing,
    FetchPlan,
    Planned,
)
from turnstream.contract.corrections import (
    CorrectSkill,
    SkillCorrected,
    SkillCorrectionWithdrawn,
    WithdrawSkillCorrection,
)
from turnstream.contract.log import Record
from turnstream.contract.skills import (
    FetchAlike,
    Load,
    Loaded,
    Lookup,
    Search,
    Searched,
    SessionSkills,
    Use,
    Used,
)
from turnstream.insight.marks import Marks
from turnstream.log.service import Fold, Spec
from turnstream.settings import Settings
from turnstream.skills.state import agent, session
from turnstream.skills.state.counters import counts


def marks(record: Record, _: object) -> Marks | None:
    # Only a search for a user's own message has no hash, and has its suggestions offered.
    if isinstance(record, Searched) and not record.query_hash:
        return Marks(labels=_labels(record.catalog, *record.suggested), part="search")
    if isinstance(record, Loaded | Used):
        return Marks(
            {"failed_use": 1.0} if record.failed else {}, _labels(record.catalog, record.key)
        )
    return None


def _labels(catalog: str, *keys: str) -> list[tuple[str, str | None]]:
    return [("catalog", catalog), *(("skill", key) for key in keys)] if keys else []


SPEC = Spec(
    name="skills",
    inbox="queries",
    events=(
        Search,
        Load,
        Use,
        Lookup,
        FetchPlan,
        Acknowledge,
        FetchListing,
        FetchAlike,
        CorrectSkill,
        WithdrawSkillCorrection,
    ),
    records=(
        Searched,
        Loaded,
        Used,
        AgentDescribed,
        Evaluated,
        Planned,
        Acknowledged,
        SkillCorrected,
        SkillCorrectionWithdrawn,
    ),
    session=Fold(3, session.Session(), session.fold),
    agent=Fold(1, agent.Agent(), agent.fold),
    counts=counts,
    marks=marks,
    known_everywhere=True,
)


def spec(settings: Settings) -> Spec:
    return SPEC


def view(state: session.Session) -> SessionSkills:
    return SessionSkills(state.totals, state.items)
