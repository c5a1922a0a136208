"""Grouping a session's notes into requests, and finding those that drew pushback. Pure."""

from collections.abc import Sequence

from msgspec import Struct

from turnstream.contract.emotion import BAD_SIGNALS
from turnstream.contract.ratings import Rater
from turnstream.insight.marks import Note
from turnstream.insight.trouble import ASIDE, THANKS, rating_of

_ASKING = ("message", "intent", "search")
# Bounds the work for a host that gives every message the same turn.
_LATEST_OF_A_TURN = 8
# Nearly always enough to hold the request that a new complaint is about.
_CONTEXT_NOTES = 12


class Request(Struct):
    """A user's message, and what the agent did about it."""

    time: int
    turn: int
    asked: dict[str, Note]
    """By part."""
    work: list[Note]
    pushback: bool = False

    def _shows(self, part: str, sign: str) -> bool:
        return part in self.asked and sign in self.asked[part].signs

    @property
    def complains(self) -> bool:
        message = self.asked.get("message")
        return message is not None and not message.signs.keys().isdisjoint(BAD_SIGNALS)

    @property
    def only_thanks(self) -> bool:
        return self._shows("message", THANKS) and self._shows("intent", ASIDE)

    @property
    def is_reaction(self) -> bool:
        unanswered_thanks = self._shows("message", THANKS) and not self.work
        return self.complains or self.only_thanks or unanswered_thanks

    @property
    def lacks_intent(self) -> bool:
        routed = self.asked.get("intent")
        return not (routed and routed.labels) and not self.complains

    @property
    def agent(self) -> int | None:
        """Who replied last, or else who was asked."""
        replies = (note for note in reversed(self.work) if note.part == "reply")
        notes = (*replies, *self.asked.values(), *self.work)
        return next((note.agent for note in notes if note.agent is not None), None)

    @property
    def labels(self) -> set[int]:
        """A complaint's words are about earlier work, so their intent and matches mean nothing."""
        notes = (*self.asked.values(), *self.work)
        own = (label for note in (self.work if self.complains else notes) for label in note.labels)
        return {*own, *(tag for note in notes for tag in note.tags)}


def requests_in(notes: Sequence[Note]) -> list[Request]:
    if not any(note.part in _ASKING for note in notes):
        return []
    requests: list[Request] = []
    turns: dict[int, list[int]] = {}
    others: list[tuple[Note, int]] = []
    unanswered = False
    for note in notes:
        if note.copy:
            continue
        if note.part not in _ASKING:
            others.append((note, len(requests) - 1))
            unanswered &= note.part != "reply"
            continue
        place = _begun(note, requests, turns.get(note.turn, ()), unanswered)
        if place is None:
            place, unanswered = len(requests), True
            requests.append(Request(note.time, note.turn, {}, []))
        requests[place].asked[note.part] = note
        if note.turn and place not in turns.setdefault(note.turn, [])[-_LATEST_OF_A_TURN:]:
            turns[note.turn].append(place)

    # Only now, since a note may name a turn whose request stands after it.
    rated: dict[tuple[Rater, int], int | None] = {}
    for note, place in others:
        if named := turns.get(note.turn):
            place = next((each for each in reversed(named) if each <= place), named[0])
        if note.part == "rating":
            by, rating = rating_of(note)
            rated[by, note.turn] = None if rating == "good" else place
        elif place >= 0:
            requests[place].work.append(note)
            if note.turn and note.part == "reply":
                turns.setdefault(note.turn, [place])
    _blame(requests, [(bad, turn in turns) for (_, turn), bad in rated.items() if bad is not None])
    return requests


def clean_cut(notes: Sequence[Note], before: int) -> int:
    """A place a little before `before`, or else 0, across which no note belongs with another.

    It lets a commit group a long session's last notes, and leave the rest alone.
    """
    for place in range(before - _CONTEXT_NOTES, max(before - 8 * _CONTEXT_NOTES, 0), -1):
        last, first = notes[place - 1], notes[place]
        repeated = last.part == first.part and not last.turn
        if first.part not in _ASKING or first.copy or last.copy:
            continue
        if last.part == "reply" or repeated or (first.turn and last.turn not in (0, first.turn)):
            earlier, later = {note.turn for note in notes[:place]}, notes[place:]
            # With no reply between, a note may join a request that has no turn.
            apart = last.part == "reply" or repeated or 0 not in earlier
            earlier.discard(0)
            tied = any(note.turn in earlier or note.part == "rating" for note in later)
            return place if apart and not tied else 0
    return 0


def _begun(
    note: Note, requests: list[Request], of_its_turn: Sequence[int], unanswered: bool
) -> int | None:
    """The request that another service has already told of, and that lacks this part."""
    lacking = [p for p in of_its_turn[-_LATEST_OF_A_TURN:] if note.part not in requests[p].asked]
    if len(lacking) > 1:
        return min(lacking, key=lambda place: note.time - requests[place].time)
    if lacking:
        return lacking[0]
    if unanswered and not (note.turn and requests[-1].turn) and note.part not in requests[-1].asked:
        return len(requests) - 1
    return None


def _blame(requests: list[Request], rated_bad: list[tuple[int, bool]]) -> None:
    """Each bad rating comes as a request's place, and whether the rating named that request."""
    last = None
    for request in requests:
        if last and request.complains:
            last.pushback = True
        if not request.only_thanks:
            last = request
    for place, named in rated_bad:
        # A verdict on the whole conversation is not about its parting words.
        while place > 0 and not named and requests[place].is_reaction:
            place -= 1
        if place >= 0:
            requests[place].pushback = True
