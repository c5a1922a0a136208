"""How far each session's transcript has been published.

A stream alone cannot say: erasing and retention take records away, and they must stay away.
"""

from collections.abc import Iterable

from msgspec import Struct

from turnstream.contract.codec import decode, encode
from turnstream.log.shared import ABSENT, SharedState
from turnstream.skills.catalog.entries import content_hash

_MOST_SESSIONS = 100_000


class Mark(Struct, frozen=True, array_like=True):
    # The time of the session's last step that was read.
    time: int = 0
    # Digests of the skills that were used before it, and that no catalogue had then.
    unknown_skills: frozenset[str] = frozenset()


def digest(*parts: object) -> str:
    return content_hash(encode(parts))[:20]


class Marks:
    """One shared document a host. It holds no text, and names sessions only by digest."""

    def __init__(self, shared: SharedState, host: str) -> None:
        self._shared, self._name = shared, f"transcripts/{host}"
        self._before: dict[str, Mark] = {}
        self._moved: dict[str, Mark] = {}

    async def read(self) -> None:
        _, self._before = await self._stored()

    def before(self, session_id: str) -> Mark:
        """As it was when this run began."""
        return self._before.get(digest(session_id), Mark())

    def move(self, session_id: str, time: int, unknown_skills: Iterable[str]) -> None:
        moved = self._moved.get(key := digest(session_id), Mark())
        latest = max(time, moved.time, self.before(session_id).time)
        self._moved[key] = Mark(latest, moved.unknown_skills.union(map(digest, unknown_skills)))

    async def save(self) -> None:
        while self._moved:
            version, marks = await self._stored()
            newest = sorted((marks | self._moved).items(), key=lambda item: -item[1].time)
            data = encode(dict(newest[:_MOST_SESSIONS]))
            if await self._shared.put(self._name, data, if_version=version):
                return

    async def _stored(self) -> tuple[str, dict[str, Mark]]:
        document = await self._shared.get(self._name)
        if document is None:
            return ABSENT, {}
        return document.version, decode(document.data, dict[str, Mark])
