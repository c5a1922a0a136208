"""What is known of an agent, and of what its host has mounted. Pure."""

from collections.abc import Collection

from msgspec import Struct
from msgspec.structs import replace

from turnstream.contract.agents import (
    Acknowledge,
    Acknowledged,
    AgentDescribed,
    Evaluated,
    Planned,
    Standing,
)
from turnstream.contract.catalog import Mode
from turnstream.contract.errors import Conflict, InvalidInput
from turnstream.contract.log import Record

FAILED_MOUNTS_TO_BAR = 3
BAR_MS = 6 * 3600 * 1000


class Agent(Struct, frozen=True):
    profile: str = ""
    group: str = ""
    catalog: str = ""
    standing: Standing = Standing()
    mounted: tuple[str, ...] = ()
    plan: Planned | None = None
    acknowledged: bool = False
    # Failed mounts in a row, and until when an item is barred.
    failures: dict[str, int] = {}
    bars: dict[str, int] = {}

    def standing_in(self, catalog: str) -> Standing:
        return self.standing if catalog == self.catalog else Standing()

    def barred(self, now: int) -> set[str]:
        return {key for key, until in self.bars.items() if now < until}


def fold(agent: Agent, record: Record) -> Agent:
    match record:
        case AgentDescribed():
            standing = replace(agent.standing, lapsed=())
            return replace(agent, profile=record.profile, group=record.group, standing=standing)
        case Evaluated():
            return replace(agent, catalog=record.catalog, standing=record.standing)
        case Planned():
            return replace(agent, mounted=record.keep, plan=record, acknowledged=False)
        case Acknowledged():
            failures = {key: n for key, n in agent.failures.items() if key not in record.mounted}
            bars = {key: agent.bars[key] for key in sorted(agent.barred(record.time))}
            for key in record.failed:
                failures[key] = failures.get(key, 0) + 1
                if failures[key] == FAILED_MOUNTS_TO_BAR:
                    del failures[key]
                    bars[key] = record.time + BAR_MS
            return replace(
                agent, mounted=record.mounted, acknowledged=True, failures=failures, bars=bars
            )
    return agent


def plan(
    agent: Agent, mode: Mode, wanted: Collection[str], reported: Collection[str] | None = None
) -> Planned:
    """The steps from what the host has, as it `reported` or else acknowledged, to `wanted`.

    A host may have carried out a plan that it never acknowledged. Whatever that plan touched is
    unconfirmed, and is unmounted before it is mounted again, so nothing is ever mounted twice.
    """
    mounted = agent.mounted if reported is None else reported
    unconfirmed: tuple[str, ...] = ()
    if reported is None and agent.plan and not agent.acknowledged:
        unconfirmed = agent.plan.unmount + agent.plan.mount
    return Planned(
        mode=mode,
        keep=tuple(key for key in wanted if key in mounted),
        unmount=tuple(
            dict.fromkeys([*unconfirmed, *(key for key in mounted if key not in wanted)])
        ),
        mount=tuple(key for key in wanted if key not in mounted),
    )


def acknowledge(agent: Agent, event: Acknowledge) -> Acknowledged | None:
    """None for a plan that was already acknowledged."""
    if agent.plan is None or agent.plan.event_id != event.plan_id:
        raise Conflict("that is not this agent's latest plan; fetch another", code="stale_plan")
    if agent.acknowledged:
        return None
    if not set(event.failed) <= set(agent.plan.mount):
        raise InvalidInput("`failed` may name only what the plan said to mount")
    return Acknowledged(
        plan_id=event.plan_id,
        mounted=agent.mounted + tuple(key for key in agent.plan.mount if key not in event.failed),
        failed=tuple(key for key in agent.plan.mount if key in event.failed),
    )
