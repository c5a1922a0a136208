"""Looking after the log as a whole."""

from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

from turnstream.admin import dead
from turnstream.admin.backup.export import export
from turnstream.admin.backup.restore import restore
from turnstream.admin.erasure.erase import erase
from turnstream.admin.fork import fork
from turnstream.admin.health.status import read_status
from turnstream.admin.rebuilding.rebuild import rebuild
from turnstream.admin.tidy import expire_requests, tidy
from turnstream.client.routes import SLOW_SECONDS, route
from turnstream.client.sessions import SessionsClient
from turnstream.contract.admin import ErasedAgent, ErasedUser, Imported
from turnstream.contract.limits import check_id
from turnstream.contract.log import DeadLetter, Rebuilt, Status, Transferred
from turnstream.contract.session import Erased, Fork, Forked
from turnstream.log.erasures import Target
from turnstream.log.publish import new_id
from turnstream.skills.state.counters import expired
from turnstream.skills.state.forgetting import agent_tables

_ERASED = ("records", "waiting_events", "dead_letters")


class AdminClient(SessionsClient):
    @route("GET /v1/status")
    async def status(self) -> Status:
        """Whether every partition has a ready worker, and how much is waiting."""
        return await read_status(self.log)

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
        """Recreate all that is derived from the records, or with `verify`, only compare."""
        return await rebuild(self.log, verify=verify)

    async def export_to(self, output: BinaryIO) -> Transferred:
        return await export(self.log, output)

    async def import_from(self, path: Path, *, restore_erased: bool = False) -> Imported:
        """Add what is missing here. `merged` and `differing` name what was here already."""
        return await restore(self.log, path, erased_too=restore_erased)

    async def fork(
        self, session_id: str, child_id: str | None = None, *, at: str | None = None
    ) -> Forked:
        """Start a session with a copy of this one's records, up to and including `at`."""
        return await self._fork(session_id, Fork(child_id, at))

    @route("POST /v1/sessions/{session_id}/fork", repeatable=False)
    async def _fork(self, session_id: str, child: Fork) -> Forked:
        """Start a new session with a copy of this one's records."""
        child_id = new_id() if child.session_id is None else child.session_id
        check_id("session_id", session_id)
        check_id("child_id", child_id)
        return await fork(self.log, session_id, child_id, child.at)

    @route("DELETE /v1/sessions/{session_id}", seconds=SLOW_SECONDS)
    async def erase(self, session_id: str) -> Erased:
        """Remove all that is kept of a session. Erasing one that does not exist is no error."""
        check_id("session_id", session_id)
        gone = await erase(self.log, Target("session", session_id))
        return Erased(session_id, *(gone[name] for name in _ERASED))

    @route("DELETE /v1/users/{user_id}", seconds=SLOW_SECONDS)
    async def erase_user(self, user_id: str) -> ErasedUser:
        """Erase every session that has an event of this user's, and the user's other events."""
        check_id("user_id", user_id)
        gone = await erase(self.log, Target("user", user_id))
        return ErasedUser(user_id, gone["streams"], *(gone[name] for name in _ERASED))

    @route("DELETE /v1/agents/{agent_id}", seconds=SLOW_SECONDS)
    async def erase_agent(self, agent_id: str) -> ErasedAgent:
        """Remove an agent's profile, plans and history of use. The sessions that it had stay."""
        check_id("agent_id", agent_id)
        await self.log.counters.forget(await agent_tables(self.log.counters, agent_id))
        gone = await erase(self.log, Target("agent", agent_id))
        return ErasedAgent(agent_id, *(gone[name] for name in _ERASED))

    async def expire_requests(self) -> None:
        """Drop the requests whose time is up from the inboxes that no worker is reading."""
        await expire_requests(self.log)

    async def tidy(self) -> None:
        """Apply retention and every other expiry. Each worker does this once a minute."""
        await tidy(self.log, expired)
