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
from turnstream.log.service import Fold, Spec
from turnstream.settings import Settings
from turnstream.skills.marks import marks
from turnstream.skills.state import agent, session
from turnstream.skills.state.counters import counts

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
