"""Which parts of a conversation a session does not hold yet. Pure.

A transcript's turns are matched to the session's by id and time. A list of messages has neither,
and may have been cut or edited since it was last sent, so it is matched by its order.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from math import inf

from turnstream.history.conversation import Turn
from turnstream.history.recorded import NEAR_MS, Held, Recorded, TurnId

# A shorter reply may be a stock one, which says nothing of where in the conversation it stands.
_TELLING_REPLY = 80

# A message's role, and its fingerprint or else its length.
_Token = tuple[str, str | int]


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


@dataclass
class _HeldTurn:
    id: TurnId
    time: int
    user: Held | None = None
    work: list[Held] = field(default_factory=list)

    @property
    def reply(self) -> Held | None:
        return next((held for held in reversed(self.work) if held.length), None)


def match_by_order(turns: Sequence[Turn], recorded: Recorded, start: int = 0) -> list[Match]:
    """Those from the last that was sent before. Any earlier one that differs was edited.

    If none is found, those from `start` are new.
    """
    known = _held_turns(recorded.messages)
    found = _align(turns, known, recorded)
    last = len(turns) - 1
    unplaced = last not in found and len(known) - 1 not in found.values()
    if unplaced and known and turns and _awaits_reply(known[-1]):
        # The back end has added its own context to the message that it sent as a prompt.
        found[last] = len(known) - 1
    sent = [place for place, other in found.items() if _came_this_way(known[other])]
    number = max([len(known), *(each for each in recorded.turns if isinstance(each, int))])
    matches = []
    for place in range(max(sent, default=start), len(turns)):
        turn = turns[place]
        if place in found:
            held = known[found[place]]
            # Only further calls show that another reply is more than an edit.
            grew = len(turn.calls) > sum(each.calls for each in held.work)
            same = held.reply is not None and held.reply.length == len(turn.reply)
            answered = same or (held.reply is not None and not grew)
            matches.append(Match(turn, held.id, held.user is not None, answered, held.work))
        else:
            number += 1
            matches.append(Match(turn, number if recorded.turns or start else turn.id))
    _keep_order(turns, {place: known[other].time for place, other in found.items()})
    return matches


def _keep_order(turns: Sequence[Turn], held_at: dict[int, int]) -> None:
    """Give each turn a time between those of the held turns around it."""
    latest = None
    for place in reversed(range(len(turns))):
        if latest is not None:
            turns[place].time = turns[place].ended = min(turns[place].time or latest, latest)
        latest = held_at[place] - 1 if place in held_at else latest
    earliest = 0
    for place, turn in enumerate(turns):
        earliest = held_at.get(place, earliest)
        turn.time = turn.ended = turn.time and max(turn.time, earliest)


def _came_this_way(turn: _HeldTurn) -> bool:
    return any(held and held.fingerprint for held in (turn.user, *turn.work))


def _awaits_reply(turn: _HeldTurn) -> bool:
    return not (turn.work or _came_this_way(turn))


def _held_turns(messages: list[Held]) -> list[_HeldTurn]:
    turns: list[_HeldTurn] = []
    by_id: dict[TurnId, _HeldTurn] = {}
    for held in messages:
        if held.role == "user" or held.turn not in by_id:
            by_id[held.turn] = by_id[None] = _HeldTurn(held.turn, held.time)
            turns.append(by_id[None])
        if held.role == "user":
            by_id[held.turn].user = held
        else:
            by_id[held.turn].work.append(held)
    return sorted(turns, key=lambda turn: turn.time)


def _align(turns: Sequence[Turn], known: list[_HeldTurn], recorded: Recorded) -> dict[int, int]:
    """For each turn that the session holds, its place among the known ones."""
    by_length = {held.role for held in recorded.messages if not held.fingerprint}

    def sent(role: str, text: str) -> _Token:
        return role, len(text) if role in by_length else recorded.fingerprints(text)

    def held_as(held: Held) -> _Token:
        return held.role, held.length if held.role in by_length else held.fingerprint

    ours: list[tuple[int, _Token]] = []
    for place, turn in enumerate(turns):
        ours += [(place, sent("user", turn.user))] if turn.user else []
        ours += [(place, sent("assistant", turn.reply))] if turn.reply or not turn.user else []
    theirs = [
        (place, held_as(held))
        for place, turn in enumerate(known)
        for held in (turn.user, turn.reply or (None if turn.user else turn.work[-1]))
        if held
    ]
    if len(known) > 1 and all(map(_awaits_reply, known[-2:])):
        # Each message came as a prompt, and the replies come only now.
        ours, theirs = ([each for each in side if each[1][0] == "user"] for side in (ours, theirs))
    pairs = _common([token for _, token in ours], [token for _, token in theirs])
    if [mine for mine, _ in pairs] == [len(ours) - 1] and turns[-1].user and turns[-1].reply:
        pairs *= len(turns[-1].reply) >= _TELLING_REPLY
    return {ours[mine][0]: theirs[other][0] for mine, other in pairs}


def _common(ours: list[_Token], theirs: list[_Token]) -> list[tuple[int, int]]:
    """The places of what both have. As one letter for each message, they are quick to search."""
    letters = {token: chr(place) for place, token in enumerate({*ours, *theirs})}
    new, old = ("".join(map(letters.__getitem__, tokens)) for tokens in (ours, theirs))
    if (start := old.rfind(new)) < 0:
        # The list goes on from the end of what was sent, whether or not it was cut to a window.
        starts = range(max(0, len(old) - len(new)), len(old))
        start = next((each for each in starts if new.startswith(old[each:])), -1)
    if start >= 0:
        return list(zip(range(len(new)), range(start, len(old)), strict=False))
    blocks = SequenceMatcher(None, new, old).get_matching_blocks()
    return [(mine + step, other + step) for mine, other, size in blocks for step in range(size)]
