"""Which turns of a transcript a session holds already, by their ids and times. Pure."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from math import inf

from turnstream.history.conversation import Turn
from turnstream.history.recorded import NEAR_MS, Held, Recorded, TurnId


@dataclass
class Match:
    """A turn, under the id by which the session knows it, and what the session holds of it."""

    turn: Turn
    id: TurnId
    has_user: bool = False
    has_reply: bool = False
    work: list[Held] = field(default_factory=list)
    """The assistant's records in that turn."""
    heard: int = 0
    """When the user's message was recorded."""
    again: bool = False
    """Its reply is a second one, whatever it says."""


def since(matches: list[Match], time: int) -> list[Match]:
    """Without what occurred up to `time`."""
    later = [each for each in matches if (each.turn.last_time or inf) > time]
    for match in later:
        match.has_user |= (match.turn.time or inf) <= time
    return later


def match_by_time(turns: Sequence[Turn], recorded: Recorded) -> list[Match]:
    matches = [Match(turn, turn.id) for turn in turns]
    taken = {turn.id for turn in turns}
    users = [held for held in recorded.messages if held.role == "user"]
    work = [held for held in recorded.messages if held.role == "assistant"]

    def adopt(match: Match, held: Held) -> None:
        """An older host gives its hooks no id for a turn, so they made one up."""
        if held.turn not in taken and held.turn is not None and match.id == match.turn.id:
            match.id = held.turn
            taken.add(held.turn)

    asked = [(match, match.turn.user, match.turn.time or 0) for match in matches]
    for match, held in _pairs(asked, users, recorded, lambda held: True):
        match.has_user, match.heard = True, held.time
        adopt(match, held)
    # A hook's copy of a reply may differ a little from the transcript's.
    answered = [(match, match.turn.reply, match.turn.ended or 0) for match in matches]
    for match, held in _pairs(answered, work, recorded, lambda held: not held.past):
        match.has_reply = True
        adopt(match, held)
    by_id = {match.id: match for match in matches}
    for held in work:
        if held.turn in by_id:
            by_id[held.turn].work.append(held)
    return matches


def _pairs(
    messages: list[tuple[Match, str, int]],
    holdings: list[Held],
    recorded: Recorded,
    may_differ: Callable[[Held], bool],
) -> list[tuple[Match, Held]]:
    """By turn and text; then by text and nearness in time; then by turn alone."""
    free = {match.id: (match, text, time) for match, text, time in messages if text}
    by_length: dict[int, list[TurnId]] = {}
    for turn_id, (_, text, _) in free.items():
        by_length.setdefault(len(text), []).append(turn_id)

    def is_same(held: Held, turn_id: TurnId) -> bool:
        if turn_id not in free or len(text := free[turn_id][1]) != held.length:
            return False
        return not held.fingerprint or held.fingerprint == recorded.fingerprints(text)

    def exact(held: Held) -> list[TurnId]:
        return [held.turn] if is_same(held, held.turn) else []

    def near(held: Held) -> list[TurnId]:
        # A user's message that has a fingerprint came with the transcript's own id.
        alike = () if held.role == "user" and held.fingerprint else by_length.get(held.length, ())
        before = (n for n in alike if is_same(held, n) and free[n][2] < held.time + NEAR_MS)
        return sorted(before, key=lambda turn_id: abs(free[turn_id][2] - held.time))

    def loose(held: Held) -> list[TurnId]:
        return [held.turn] if held.turn in free and may_differ(held) else []

    pairs, left = [], [held for held in reversed(holdings) if held.length]
    for candidates in (exact, near, loose):
        unpaired = []
        for held in left:
            if found := candidates(held):
                pairs.append((free.pop(found[0])[0], held))
            else:
                unpaired.append(held)
        left = unpaired
    return pairs
