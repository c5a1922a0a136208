"""From the network's signal outputs, and a turn's place in its session, to what a record says."""

import re
from collections.abc import Mapping
from typing import Literal

from turnstream.contract.emotion import Signal

Place = Literal["first", "reply", "after_pushback"]

LIKELY = 0.5
# The least probability of a bad signal, chosen on the dev split of real sessions. Push-back is
# more than twice as likely straight after another.
PUSHBACK = {"reply": 0.35, "after_pushback": 0.2}
# One false `wants_human` or `giving_up` marks a session for good.
CERTAIN = 0.65

# Where a text that the assistant wrote for the user begins.
_DRAFT = re.compile(
    r"^(?:dear |subject:|尊敬的|亲爱的|主题[:：])"
    r"|(?:apology|letter|draft|[道致]歉|草稿).{0,80}[:：]$",
    re.IGNORECASE | re.MULTILINE,
)


def signal_of(chances: Mapping[str, float], place: Place) -> Signal | None:
    """A bad signal comes before thanks."""
    if chances["wants_human"] >= CERTAIN:
        return "wants_human"
    if place != "first":
        if chances["giving_up"] >= CERTAIN:
            return "giving_up"
        if max(chances["giving_up"], chances["wants_human"]) >= LIKELY:
            return "complaint"  # the milder reading of a user who is probably leaving
        # The two kinds shade into one another, so their probabilities count together.
        if chances["complaint"] + chances["correction"] >= PUSHBACK[place]:
            return "correction" if chances["correction"] > chances["complaint"] else "complaint"
    return "thanks" if chances["thanks"] >= LIKELY else None


def apologises(chances: Mapping[str, float], passage: str, spoken: str) -> bool:
    """An apology inside a letter that the assistant drafts is not its own."""
    return chances["apology"] >= LIKELY and passage in _DRAFT.split(spoken, maxsplit=1)[0]
