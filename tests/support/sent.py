"""What a session has been sent, whether or not a worker has committed it."""

from tests.support.given_scores import GivenScores, scored
from tests.support.running import eventually
from turnstream.contract.codec import decode
from turnstream.contract.ratings import Rate, Rated
from turnstream.emotion.conduct import with_conduct
from turnstream.log.inboxes import waiting_for
from turnstream.service import Outcome


class Recording(GivenScores):
    """It also keeps calls and ratings."""

    async def handle(self, event, state, moment):
        if isinstance(event, Rate):
            return Outcome([Rated(rating=event.rating, by=event.by)])
        return Outcome([with_conduct(scored(event.text, event.role), event)])


async def waiting_events(client, session_id, inbox="turns"):
    """Each id once, which is what the commit counts."""
    events = (decode(data, dict) for data in await waiting_for(client.log.store, inbox, session_id))
    return list({event["event_id"]: event for event in events}.values())


async def committed(client, session_id):
    """The session's turns and ratings, once the emotion service has finished with them."""

    async def idle():
        return not await waiting_events(client, session_id)

    await eventually(idle)
    records = (await client.records(session_id, limit=1000)).records
    return [each for each in records if each["type"] in ("turn_scored", "rated")]
