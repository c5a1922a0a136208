"""What people thought of a conversation."""

from typing import Literal

from turnstream.contract.limits import Id
from turnstream.contract.log import Event, Record

Rating = Literal["good", "bad"]
Rater = Literal["user", "reviewer"]


class Rate(Event, frozen=True, kw_only=True, tag="rate"):
    """Without `turn`, it is about the session as a whole."""

    session_id: Id
    rating: Rating
    by: Rater = "user"


class Rated(Record, frozen=True, kw_only=True, tag="rated"):
    rating: Rating
    by: Rater = "user"
