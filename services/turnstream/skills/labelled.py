"""Labelled queries, alone or in conversations, as `eval skills` reads them."""

from pathlib import Path

from msgspec import UNSET, Struct

from turnstream.inputs.conversations import Columns, read_turns

_Names = str | tuple[str, ...] | None
_TURNS_KEPT = 20


class Labelled(Struct, frozen=True):
    query: str
    # Any of these names is right. With none, the right answer is that nothing fits.
    relevant: _Names
    # The user's messages before it, oldest first.
    earlier: tuple[str, ...] = ()

    @property
    def names(self) -> tuple[str, ...]:
        names = (self.relevant,) if isinstance(self.relevant, str) else self.relevant or ()
        return tuple(name for name in names if name.strip())


def read_labelled(path: Path) -> list[Labelled]:
    found = []
    for turns in read_turns(path, Columns("query", "relevant", _Names)):
        for place, turn in enumerate(turns):
            if turn.label is not UNSET:
                earlier = turns[max(place - _TURNS_KEPT, 0) : place]
                found.append(Labelled(turn.text, turn.label, tuple(each.text for each in earlier)))
    return found
