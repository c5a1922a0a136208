"""What turns and ratings add to a session's summary, and to the report."""

from turnstream.contract.emotion import Moods, TurnScored
from turnstream.contract.ratings import Rated
from turnstream.insight.summary import DAY_MS, TURNS, report_table, time_of_record
from turnstream.log.service import NO_MARKS, Count, Marks


def counts(turn: TurnScored | Rated) -> list[Count]:
    if isinstance(turn, Rated):
        return []
    day = time_of_record(turn) // DAY_MS
    return [Count(report_table(day, agent_id), TURNS) for agent_id in {None, turn.agent_id}]


def marks(turn: TurnScored | Rated, moods: Moods) -> Marks:
    if isinstance(turn, Rated):
        return NO_MARKS
    if turn.role == "assistant":
        signs = {"apology": 1.0} if turn.apology else {}
        return Marks(signs=signs, facts={turn.role: moods.assistant.dominant})
    signs = {turn.signal or "calm": 1.0}
    if turn.dominant == "angry" and turn.signal != "thanks":
        signs["anger"] = turn.scores.angry
    return Marks(signs=signs, facts={turn.role: moods.user.dominant})
