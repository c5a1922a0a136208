"""Sessions told in a few words, and folded in this process as commits would fold them."""

from collections import Counter

from msgspec.structs import replace

from tests.support.given_scores import scored
from turnstream import registry
from turnstream.contract.calls import Call
from turnstream.contract.emotion import TurnStopped
from turnstream.contract.intent import IntentRouted
from turnstream.contract.ratings import Rated
from turnstream.contract.skills import Searched, Used
from turnstream.emotion.conduct import with_conduct
from turnstream.insight import counting, summary
from turnstream.settings import Settings

SPECS = registry.specs(Settings())


def routed(intent, **fields):
    unused = {"runners_up": (), "rules": (), "capabilities": (), "path": "", "intents_version": ""}
    unused |= {"confidence": 1, "engine": "rules", "llm_skipped": None, "latency_ms": 0}
    return IntentRouted(intent=intent, **unused, **fields)


def searched(*suggested, **fields):
    unused = {"search_id": "", "signature": "", "matches": (), "matched": 0, "cached": False}
    return Searched(catalog="c", query_hash="", tokens=0, suggested=suggested, **unused, **fields)


def replied(text="", calls=(), interrupted=False, **fields):
    """A call is `tool`, `tool outcome` or `tool outcome digest`."""
    made = tuple(Call(*call.split()) for call in calls)
    turn = TurnStopped(session_id="s", text=text, calls=made, interrupted=interrupted)
    return with_conduct(scored(text, "assistant", **fields), turn)


def record_of(step):
    if not isinstance(step, str):
        return step
    if step == "failure":
        return Used(key="k", catalog="c", ok=False)
    if step in ("apology", "reply", "interruption"):
        return replied(step, interrupted=step == "interruption")
    if step.startswith(("good", "bad")):
        rating, _, by = step.partition(" by ")
        return Rated(rating=rating, by=by or "user")
    return scored(step)


def timed(steps, start=1):
    """One millisecond apart, and all arrived long afterwards."""
    return [
        replace(record_of(step), time=10**13, occurred=at, event_id=f"e{at}")
        for at, step in enumerate(steps, start)
    ]


def folded(records, start=summary.EMPTY, copy=False, **settings):
    """The summary, and the report's table for all agents as the moves of each record left it."""
    settings, after, table = Settings(**settings), start, Counter()
    for record in records:
        (spec,) = (spec for spec in SPECS if isinstance(record, spec.records))
        before, marks = after, spec.marks(record, spec.session.initial)
        after, settled = counting.fold(before, record, marks, settings, copy=copy)
        after, moves = counting.advanced(before, after)
        for name, field, by in (*settled, *moves):
            table[field] += by * (name.count(":") == 1)
    return after, Counter({field: count for field, count in table.items() if count})
