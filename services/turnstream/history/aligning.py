"""Which turns of a list of messages a session holds already. Pure.

The list has no ids or times, and may have been cut or edited since it was last sent, so it is
matched by its order.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher

from turnstream.history.conversation import Turn
from turnstream.history.matching import Match
from turnstream.history.recorded import Held, Recorded, TurnId

# A shorter reply may be a stock one, which says nothing of where in the conversation it stands.
_TELLING_REPLY = 80

# A message's role, and its fingerprint or else its length.
_Token = tuple[str, str | int]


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
