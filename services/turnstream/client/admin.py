"""Looking after the log as a whole."""

from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

from turnstream.client.sessions import SessionsClient
from turnstream.contract.log import DeadLetter, Rebuilt, Status, Transferred
from turnstream.log.admin import dead
from turnstream.log.admin.erase import expire_idle, finish_erasures
from turnstream.log.admin.export import export
from turnstream.log.admin.rebuild import rebuild
from turnstream.log.admin.restore import restore
from turnstream.log.admin.status import read_status
from turnstream.log.commit import DAY_MS


class AdminClient(SessionsClient):
    async def status(self) -> Status:
        return await read_status(self.log, self.specs)

    async def dead_letters(self) -> list[DeadLetter]:
        """Oldest first."""
        letters = [letter.described() async for letter in dead.letters(self.log)]
        return sorted(letters, key=lambda letter: letter.time)

    async def retry_dead(self, ids: Sequence[str] | None = None) -> int:
        """Publish these dead letters anew; all of them, for None."""
        return await dead.settle(self.log, ids, retry=True)

    async def drop_dead(self, ids: Sequence[str] | None = None) -> int:
        return await dead.settle(self.log, ids, retry=False)

    async def rebuild(self, *, verify: bool = False) -> Rebuilt:
        """Recreate counters and snapshots from the records, or with `verify`, only compare."""
        return await rebuild(self.log, self.specs, verify=verify)

    async def export_to(self, output: BinaryIO) -> Transferred:
        return await export(self.log, self.specs, output)

    async def import_from(self, path: Path) -> Transferred:
        return await restore(self.log, self.specs, path)

    async def tidy(self) -> None:
        """Expire old dead letters and idle sessions. Every worker does this once a minute."""
        await dead.trim(self.log)
        await finish_erasures(self.log, self.specs)
        if days := self.settings.session_idle_days:
            await expire_idle(self.log, self.specs, int(days * DAY_MS))
