"""Which sessions retention has removed, so that an import does not count them a second time.

The notes are counts that belong to no session, like the ones that they vouch for, and so they go
through an export together.
"""

from hashlib import blake2b

from turnstream.admin.stored import Stored
from turnstream.contract.codec import encode
from turnstream.contract.log import Stream
from turnstream.log.commit import DAY_MS
from turnstream.log.counters import Counters
from turnstream.log.streams import time_of

_TABLES = "retired:"
_KEPT_DAYS = 400
_NAME_BYTES = 8


def _table(first_id: bytes) -> str:
    return f"{_TABLES}{time_of(first_id) // DAY_MS}"


def _name(stream: Stream, first_id: bytes) -> bytes:
    return blake2b(encode((stream, first_id)), digest_size=_NAME_BYTES).digest()


def note_of(stored: Stored) -> tuple[str, bytes]:
    """A table, and a field that ends in the time of the session's last record."""
    first, last = stored.base.first or stored.first_page[0][0], stored.last_id or stored.base.cut
    return _table(first), _name(stored.stream, first) + time_of(last).to_bytes(6)


def expired(table: str, now_ms: int) -> bool:
    day = table.removeprefix(_TABLES)
    return table.startswith(_TABLES) and int(day) < now_ms // DAY_MS - _KEPT_DAYS


class Retired:
    def __init__(self, counters: Counters) -> None:
        self._counters = counters
        self._tables: dict[str, dict[bytes, int]] = {}

    async def counted_until(self, stream: Stream, first_id: bytes) -> int:
        """The time of the last record that still counts, or 0."""
        if (table := _table(first_id)) not in self._tables:
            fields = sorted(await self._counters.read(table))
            self._tables[table] = {f[:_NAME_BYTES]: int.from_bytes(f[_NAME_BYTES:]) for f in fields}
        return self._tables[table].get(_name(stream, first_id), 0)
