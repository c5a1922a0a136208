"""Who holds a seat in an agent's warm set. Pure."""

import math
from collections.abc import Container, Mapping

from msgspec import Struct

from turnstream.contract.agents import Standing

SEATS = 5
DAY_MS = 24 * 3600 * 1000
RECENT_DAYS = 7
IDLE_DAYS = 14
# One use outweighs the best match to a profile only while nothing is used much more.
_USE_WEIGHT = 0.7
_PROFILE_WEIGHT = 0.3


class Evidence(Struct, frozen=True):
    # By item, then by day since the epoch.
    uses: Mapping[str, Mapping[int, int]]
    # How well each item fits the agent's profile, from 0 to 1.
    profile: Mapping[str, float]
    offered: Container[str]
    barred: Container[str] = ()


def evaluate(standing: Standing, evidence: Evidence, now: int) -> Standing:
    def eligible(key: str) -> bool:
        return key in evidence.offered and key not in evidence.barred

    def idle(key: str) -> bool:
        # Uses are counted by day, so the last is taken to be at the end of its day.
        ends = ((day + 1) * DAY_MS for day in evidence.uses.get(key, ()))
        return now - max([standing.seats[key], *ends]) >= IDLE_DAYS * DAY_MS

    recent = _recent_uses(evidence, now)
    held = {key: since for key, since in standing.seats.items() if eligible(key) and not idle(key)}
    lapsed = {*standing.lapsed, *filter(idle, standing.seats)} - recent.keys()
    most = math.log1p(max((recent[key] for key in recent if eligible(key)), default=1))

    def rank(key: str) -> tuple[float, bool, str]:
        use = math.log1p(recent.get(key, 0)) / most
        score = _USE_WEIGHT * use + _PROFILE_WEIGHT * evidence.profile.get(key, 0.0)
        return -score, key not in held, key

    running = {*held, *filter(eligible, {*recent, *evidence.profile} - lapsed)}
    newcomers = [key for key in sorted(running, key=rank)[:SEATS] if key not in held]
    promoted = [key for key in newcomers if key in standing.challengers]
    staying = sorted(held, key=rank)[: SEATS - len(promoted)]
    return Standing(
        seats={key: held.get(key, now) for key in sorted(staying + promoted, key=rank)},
        challengers=tuple(key for key in newcomers if key not in promoted),
        lapsed=tuple(sorted(key for key in lapsed if key in evidence.offered)),
    )


def _recent_uses(evidence: Evidence, now: int) -> dict[str, int]:
    first_day = now // DAY_MS - RECENT_DAYS
    totals = {
        key: sum(count for day, count in by_day.items() if day >= first_day)
        for key, by_day in evidence.uses.items()
    }
    return {key: total for key, total in totals.items() if total > 0}
