"""Publishing what is new in a history."""

import asyncio
import time
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path

from msgspec import Struct

from turnstream.client import Client
from turnstream.contract.catalog import DEFAULT_CATALOG
from turnstream.contract.errors import InvalidInput, TooLarge
from turnstream.contract.intent import IntentRequest
from turnstream.contract.log import Event, Request, Stream
from turnstream.contract.skills import Search
from turnstream.history.additions import Additions
from turnstream.history.conversation import Conversation, Host
from turnstream.history.files import name_of
from turnstream.history.items import Items
from turnstream.history.marks import Mark, Marks, digest
from turnstream.history.matching import Match, match_by_time, since
from turnstream.history.pace import Pace
from turnstream.skills.catalog.storage import Storage

TAG = "transcript"

_SAVE_SECONDS = 5.0
_UUID_LENGTH = 36


class Published(Struct):
    conversations: int = 0
    sessions: int = 0
    """This and the next two count only what was new."""
    turns: int = 0
    uses: int = 0
    known: int = 0
    """Turns that had been published before, or that the hooks had sent."""
    erased: int = 0
    """Sessions that were erased, and of which what came before stays so."""
    earliest: int | None = None
    """The time of the first turn, in Unix milliseconds."""
    unknown_skills: list[str] = []


class Publisher:
    def __init__(
        self,
        client: Client,
        *,
        agent_id: str | None = None,
        catalog: str | None = None,
        project_catalog: Callable[[Host, Path], str] | None = None,
        search: bool = False,
        any_skill: bool = False,
        restore_erased: bool = False,
    ) -> None:
        """`search` also searches `catalog` for each request, for the skills that would fit.

        `any_skill` counts a skill as used even if no catalogue has it.
        """
        self._log, self._pace, self._items = client.log, Pace(client), Items(client.log)
        self._agent_id, self._catalog = agent_id, catalog
        self._project_catalog = project_catalog and cache(project_catalog)
        self._search, self._any_skill, self._restore_erased = search, any_skill, restore_erased
        self._marks: dict[Host, Marks] = {}
        self.done = Published()

    async def published(self, host: Host, paths: Iterable[Path]) -> set[Path]:
        """Read these first, so that what a new fork repeats of them is recognised as a repeat."""
        marks = await self._marks_of(host)

        async def is_known(session_id: str) -> bool:
            stream = Stream("session", session_id)
            return bool(marks.before(session_id).time or await self._log.streams.length(stream))

        length = _UUID_LENGTH if host == "codex" else 0
        return {path for path in paths if await is_known(name_of(path)[-length:])}

    async def publish(
        self,
        conversations: Iterable[Conversation],
        on_problem: Callable[[str], None],
        progress: Callable[[Published], None] | None = None,
    ) -> None:
        if self._catalog:
            await Storage(self._log).existing(self._catalog)
        rest, saved = iter(conversations), time.monotonic()
        while conversation := await asyncio.to_thread(next, rest, None):
            before = self.done.turns + self.done.uses
            try:
                await self._publish(conversation)
            except (InvalidInput, TooLarge) as error:
                on_problem(f"conversation {conversation.id[:64]}: {error.message}")
            self.done.conversations += 1
            self.done.sessions += self.done.turns + self.done.uses > before
            if progress:
                progress(self.done)
            if time.monotonic() - saved > _SAVE_SECONDS:
                await self._save_marks()
                saved = time.monotonic()
        await self._save_marks()

    async def scored(self) -> bool:
        """Wait until all that was published is. False if the workers do nothing."""
        return await self._pace.wait()

    async def _publish(self, conversation: Conversation) -> None:
        done, host, turns = self.done, conversation.host, conversation.turns
        if started := conversation.started:
            done.earliest = min(started, done.earliest or started)
        shared = {"agent_id": self._agent_id or host, "tags": (TAG,) if host else (), "past": True}
        additions = await Additions.read(self._log, conversation, whole=True, **shared)
        erased, mark, before = await additions.erased_at(), Mark(), done.turns
        restoring = bool(erased and self._restore_erased)
        if host:
            marks = await self._marks_of(host)
            mark = mark if restoring else marks.before(conversation.id)
            matches = match_by_time(turns, additions.recorded)
        else:
            matches = await additions.of_messages(bookmarked=not restoring)
        matches = since(matches, 0 if restoring else erased)
        unknown = await self._send(additions, matches, mark)
        if matches and (rating := additions.rating()):
            await self._pace.send(rating)
        if erased and not restoring:
            done.erased += (started or 0) <= erased
        else:
            done.known += sum(bool(turn.user) + turn.acted for turn in turns) + before - done.turns
        if host:
            done.unknown_skills = sorted(unknown.union(done.unknown_skills))
            marks.move(conversation.id, max(turn.last_time or 0 for turn in turns), unknown)
        else:
            await additions.leave_bookmark()

    async def _send(self, additions: Additions, matches: list[Match], mark: Mark) -> set[str]:
        """What is later than the mark. Returns the skills that no catalogue has."""
        new, unknown = {match.id for match in since(matches, mark.time)}, set()
        for match in matches:
            if match.id in new:
                await self._send_request(additions.request(match))
            for name, usage in match.turn.skills.items():
                retried = digest(name) in mark.unknown_skills and additions.recorded.turns
                if retried or usage.time is None or usage.time > mark.time:
                    unknown |= await self._send_use(additions, match, name)
            if match.id in new and (work := additions.work(match)):
                await self._pace.send(work)
                self.done.turns += not (match.work or match.has_reply)
        return unknown

    async def _send_request(self, events: Iterable[Event]) -> None:
        for event in events:
            await self._pace.send(event)
            if not isinstance(event, IntentRequest):
                self.done.turns += 1
            elif self._search:
                fields = {name: getattr(event, name) for name in Request.__struct_fields__}
                catalog = self._catalog or DEFAULT_CATALOG
                await self._pace.send(
                    Search(query=event.text, catalog=catalog, context=True, **fields)
                )

    async def _send_use(self, additions: Additions, match: Match, name: str) -> set[str]:
        """Returns the name if no catalogue has it."""
        catalogs = self._catalogs(additions.conversation)
        found = [
            (each, key) for each in catalogs if (key := (await self._items.keys(each)).get(name))
        ]
        if self._any_skill and additions.conversation.host:
            found.append((catalogs[-1], name))
        if found and (use := additions.use(match, name, *found[0])):
            await self._pace.send(use)
            self.done.uses += 1
        return set() if found else {name}

    def _catalogs(self, conversation: Conversation) -> list[str]:
        """The one that the host would search there now, and then more general ones."""
        host, folder = conversation.host, Path(conversation.folder)
        if self._catalog or not host:
            return [self._catalog] if self._catalog else []
        if self._project_catalog and conversation.folder and folder.is_dir():
            return [self._project_catalog(host, folder), host, DEFAULT_CATALOG]
        return [host, DEFAULT_CATALOG]

    async def _marks_of(self, host: Host) -> Marks:
        if host not in self._marks:
            self._marks[host] = Marks(self._log.shared, host)
            await self._marks[host].read()
        return self._marks[host]

    async def _save_marks(self) -> None:
        for marks in self._marks.values():
            await marks.save()
