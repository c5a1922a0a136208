"""One row for each feedback, with its true state. Pure."""

from collections import defaultdict
from collections.abc import Container, Iterable, Mapping
from typing import Any

from turnstream.contract.corrections import SkillCorrection
from turnstream.contract.feedback import Correction, CorrectionState
from turnstream.corrections.shelf import Part, Stored

_BEST_FIRST: tuple[CorrectionState, ...] = ("in_force", "obsolete", "replaced")


def rows_of(
    stored: Iterable[Stored], names: Mapping[str | None, Container[str]]
) -> list[Correction]:
    """The newest first. `names` has each catalogue's item keys, and under None the intents.

    A feedback is in force while any part of it is.
    """
    later: dict[tuple[str | None, bytes], list[Part]] = defaultdict(list)
    fields: dict[tuple[str, str | None], dict[str, Any]] = {}
    for each in sorted(stored, key=lambda each: (-each.correction.time, each.correction.id)):
        said = each.correction
        row = fields.setdefault(
            (said.id, said.session_id), {"time": said.time, "turn": said.turn, "state": "replaced"}
        )
        if isinstance(said, SkillCorrection):
            row |= {"catalog": said.catalog, "instead_of": said.instead_of or None}
        standing = later[said.catalog, each.vector]
        for part in each.parts:
            state: CorrectionState = "in_force"
            if any(other.overrides(part) for other in standing):
                state = "replaced"
            elif part.name is not None and part.name not in names[said.catalog]:
                state = "obsolete"
            else:
                standing.append(part)
            row |= {part.kind: part.name, "state": min(state, row["state"], key=_BEST_FIRST.index)}
    return [Correction(id=id_, session_id=session, **row) for (id_, session), row in fields.items()]
