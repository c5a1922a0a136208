"""The emotion service with the scores given in the text, for testing what follows from them.

A text is a signal, `angry`, `apology`, or anything else for a plain turn.
"""

from turnstream.contract.emotion import SIGNALS, Scores, TurnScored
from turnstream.contract.ratings import Rate, Rated
from turnstream.emotion import fold
from turnstream.emotion.conduct import with_conduct
from turnstream.service import Outcome, Service


def scored(text, role="user", **fields):
    words = text.split()
    scores = Scores(angry=0.9) if "angry" in words else Scores(neutral=0.9)
    return TurnScored(
        role=role,
        scores=scores,
        dominant=scores.dominant,
        language="en",
        length=len(text),
        text_hash=0,
        model="given",
        profile="given",
        signal=next((word for word in words if word in SIGNALS), None),
        apology="apology" in words,
        **fields,
    )


class GivenScores(Service):
    def __init__(self, settings, log):
        self.spec = fold.spec(settings)

    async def handle(self, event, state, moment):
        if isinstance(event, Rate):
            return Outcome([Rated(rating=event.rating, by=event.by)])
        return Outcome([with_conduct(scored(event.text, event.role), event)])
