"""What turns and ratings add to a session's summary."""

from turnstream.contract.emotion import Moods, TurnScored
from turnstream.contract.ratings import Rated
from turnstream.insight.marks import Marks
from turnstream.insight.trouble import APOLOGY, THANKS

# One long turn must not outweigh all that the user says.
_MOST_TIMES = 8


def marks(record: TurnScored | Rated, moods: Moods) -> Marks:
    if isinstance(record, Rated):
        return Marks({record.by: float(record.rating == "bad")}, part="rating")
    facts: dict[str, str] = {"host": record.host} if record.host else {}
    if record.role == "assistant":
        facts |= {"assistant": moods.assistant.dominant}
        return Marks(_conduct(record), facts=facts, part="reply", tools=record.tools)
    signs: dict[str, float] = {record.signal: 1.0} if record.signal else {}
    if record.dominant == "angry" and record.signal != THANKS:
        signs["anger"] = 1.0
    return Marks(signs, facts=facts | {"user": moods.user.dominant}, part="message")


def _conduct(reply: TurnScored) -> dict[str, float]:
    refusals = sum(counts.rejected for counts in reply.tools.values())
    seen = {
        APOLOGY: reply.apology,
        "repeated_calls": reply.repeats,
        "unrecovered_errors": reply.unrecovered,
        # Refusing a call usually stops the turn too, and is one act.
        "interruptions": max(refusals, reply.interrupted),
    }
    return {sign: float(min(times, _MOST_TIMES)) for sign, times in seen.items() if times}
