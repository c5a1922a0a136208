"""What a turn's record keeps of the assistant's calls. Pure."""

from collections import Counter

from msgspec.structs import replace

from turnstream.contract.calls import ToolCounts
from turnstream.contract.emotion import TurnScored, TurnStopped

# A record's size is bounded however many calls its turn made.
MOST_TOOLS = 32
OTHER_TOOLS = "(other)"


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
    return replace(record, tools=tools, interrupted=turn.interrupted, host=turn.host)
