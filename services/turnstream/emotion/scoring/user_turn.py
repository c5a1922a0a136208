"""What the model reads of a user's turn: their own words, in one short passage."""

import re
from typing import NamedTuple

from turnstream.emotion.scoring.prose import prose
from turnstream.message.pasted import FAULT, separate
from turnstream.message.text import HAN

# People say what they think of the last answer at the start, or else at the end. In UTF-8 bytes,
# which follow tokens far better than characters do: about 70 tokens in all.
_HEAD, _TAIL = 210, 90
# "Now I get this" is a complaint beside an error, so the model is told of one.
PASTED_FAULT = " [log]"

# A user's words in front of something pasted on the same line, as in "same error: {...}".
_LEAD_IN = re.compile(
    rf"\A((?:[A-Za-z'’,.!]{{1,20}} ){{1,12}}[A-Za-z]{{1,20}}:(?= )|[{HAN}，]{{2,30}}[:：])"
)
# Paths and ids cost many tokens and say nothing of the work.
_LONG_NAME = re.compile(r"[A-Za-z0-9_/\\.@#~-]{24,}")
_NAME_END = 12


class UserTurn(NamedTuple):
    spoken: str
    passage: str
    """Empty when the user only pasted something."""


def user_turn(text: str) -> UserTurn:
    lead_in = _LEAD_IN.match(text)
    own, pasted = separate(_LEAD_IN.sub("\\1\n", text))
    # Inline code is part of a user's sentence, as in "`make` fails".
    spoken = prose((own or (lead_in[0] if lead_in else "")).replace("`", ""))
    if not spoken:
        return UserTurn("", "")
    data = _LONG_NAME.sub(lambda name: name[0][-_NAME_END:], spoken).encode(errors="replace")
    if len(data) > _HEAD + _TAIL:
        data = data[:_HEAD] + b" ... " + data[-_TAIL:]
    marker = PASTED_FAULT if any(map(FAULT.search, pasted)) else ""
    return UserTurn(spoken, data.decode(errors="ignore") + marker)
