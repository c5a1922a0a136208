"""Leaving out of a backup what has been erased since it was taken."""

from collections.abc import Sequence

from msgspec.structs import replace

from turnstream.admin.backup.archive import BaseLine, RecordLine, StreamLine
from turnstream.admin.erasure.erase import targets_of
from turnstream.insight import summary
from turnstream.log.erasures import Erasure, Target
from turnstream.log.ownership import owned_table, without_owned
from turnstream.log.service import Counted
from turnstream.log.streams import time_of
from turnstream.log.worker.intake import envelope_of


class ErasedSince:
    def __init__(self, erasures: dict[bytes, Erasure]) -> None:
        """By their targets' digests, those that the backup does not know of."""
        self._erasures = erasures
        self._tables = set(map(owned_table, erasures))
        self.left_out = 0
        """Records and events."""

    def _of(self, target: Target) -> Erasure:
        return self._erasures.get(target.digest, Erasure())

    def keeps_event(self, data: bytes) -> bool:
        erased = any(self._of(target).time for target in targets_of(envelope_of(data)))
        self.left_out += erased
        return not erased

    def counts(self, counts: Sequence[Counted]) -> list[Counted]:
        return without_owned(counts, self._tables)

    def stream(self, lines: list[StreamLine]) -> list[StreamLine]:
        if not self._erasures:
            return lines
        users = [self._of(Target("user", name)) for name in _users(lines)]
        whole = [self._of(Target(lines[0].kind, lines[0].stream))]
        # A user takes a session whole, but of an agent's stream only their own records.
        whole += users if lines[0].kind == "session" else ()
        until, users = max(each.time for each in whole), [each for each in users if each.time]
        kept: list[StreamLine] = []
        for line in lines:
            if isinstance(line, BaseLine):
                if time_of(line.first.encode()) > until:
                    kept.append(replace(line, counts=self.counts(line.counts)))
            elif time_of(line.id.encode()) > until and not self._is_personal(line, users):
                kept.append(line)
            else:
                self.left_out += 1
        return kept

    def _is_personal(self, line: RecordLine, users: list[Erasure]) -> bool:
        own = self._of(Target("user", str(line.record.get("user_id") or "")))
        event_id = str(line.record.get("event_id"))
        return time_of(line.id.encode()) <= own.time or any(u.removed(event_id) for u in users)


def _users(lines: list[StreamLine]) -> set[str]:
    first = lines[0]
    summed_up = summary.unpack(first.summary).named("user") if isinstance(first, BaseLine) else []
    named = (line.record.get("user_id") for line in lines if isinstance(line, RecordLine))
    return {*summed_up, *map(str, filter(None, named))}
