"""What a turn's record keeps of the assistant's calls. Pure."""

from collections import Counter

from msgspec.structs import replace

from turnstream.contract.calls import OTHER_TOOLS, Calls, ToolCounts
from turnstream.contract.emotion import TurnScored, TurnStopped

# A record's size is bounded however many calls its turn made.
MOST_TOOLS = 32


def with_conduct(record: TurnScored, turn: TurnStopped) -> TurnScored:
    named = dict(Counter(call.tool for call in turn.calls).most_common(MOST_TOOLS))
    outcomes: dict[str, Counter[str]] = {}
    for call in turn.calls:
        tool = call.tool if call.tool in named else OTHER_TOOLS
        outcomes.setdefault(tool, Counter())[call.outcome] += 1
    tools = {
        tool: ToolCounts(counted.total(), counted["error"], counted["rejected"])
        for tool, counted in outcomes.items()
    }
    return replace(
        record,
        tools=tools,
        repeats=_repeats(turn.calls),
        unrecovered=_unrecovered(turn.calls),
        interrupted=turn.interrupted,
        host=turn.host,
    )


def _repeats(calls: Calls) -> int:
    """Running the same tests again after an edit is work, so only going in circles counts."""
    repeats, failed, last = 0, set[tuple[str, str | None]](), None
    for call in calls:
        same = call.tool, call.digest
        failed_again = call.outcome == "error" and same in failed
        repeats += call.digest is not None and (call == last or failed_again)
        if call.outcome == "error":
            failed.add(same)
        last = call
    return repeats


def _unrecovered(calls: Calls) -> int:
    errors = Counter[str]()
    for call in calls:
        if call.outcome != "rejected":
            errors[call.tool] = errors[call.tool] + 1 if call.outcome == "error" else 0
    return errors.total()
