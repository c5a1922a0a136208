"""Publishing what is new in a host's transcripts."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from functools import cache
from itertools import groupby
from pathlib import Path, PurePath

from msgspec import Struct, structs

from turnstream.client import Client
from turnstream.contract.catalog import DEFAULT_CATALOG
from turnstream.contract.emotion import TurnStopped
from turnstream.contract.errors import InvalidInput
from turnstream.contract.log import Event
from turnstream.contract.skills import Use
from turnstream.history.conversation import Step
from turnstream.history.files import HostName, Transcript
from turnstream.history.marks import TAG, Marks, Recorded, digest
from turnstream.hosts.hooks import reply_id
from turnstream.hosts.skills import catalog_for
from turnstream.skills.catalog.entries import merge
from turnstream.skills.catalog.storage import Storage

_SAVE_SECONDS = 5.0


class Published(Struct):
    transcripts: int = 0
    sessions: int = 0
    """This and the next two count only what was new."""
    turns: int = 0
    uses: int = 0
    known: int = 0
    """Turns that had been published before, or that the hooks had sent."""
    earliest: int | None = None
    """The time of the first turn in the transcripts, in Unix milliseconds."""
    unknown_skills: list[str] = []
    problems: list[str] = []


class Publisher:
    def __init__(
        self,
        client: Client,
        host: HostName,
        send: Callable[[Event], Awaitable[object]],
        *,
        agent_id: str,
        catalog: str | None = None,
    ) -> None:
        self._client, self._host, self._send = client, host, send
        self._agent_id, self._catalog = agent_id, catalog
        self._marks = Marks(client, host)
        self._catalog_for = cache(catalog_for)
        self._keys: dict[str, dict[str, str]] = {}
        self._seen: set[str] = set()
        self._sessions: set[str] = set()
        self.done = Published()

    async def publish(self, transcripts: Sequence[Transcript]) -> None:
        if self._catalog:
            await Storage(self._client.log).existing(self._catalog)
        await self._marks.read()
        saved = time.monotonic()
        # What a new fork repeats of a published session must be recognised as a repeat.
        for transcript in sorted(transcripts, key=lambda t: not self._marks.before(t.name).time):
            steps = await asyncio.to_thread(transcript.steps)
            try:
                for session_id, some in groupby(steps, lambda step: step.place.session_id):
                    await self._session(session_id, list(some))
            except InvalidInput as error:
                transcript.problem = error.message
            self.done.transcripts += 1
            if transcript.problem:
                self.done.problems.append(f"{transcript.path}: {transcript.problem}")
            if time.monotonic() - saved > _SAVE_SECONDS:
                await self._marks.save()
                saved = time.monotonic()
        await self._marks.save()

    async def _session(self, session_id: str, steps: list[Step]) -> None:
        mark, done = self._marks.before(session_id), self.done
        times = [step.place.time for step in steps]
        done.earliest = min(*times, done.earliest or times[0])
        recorded, unknown = None, set()
        for step in filter(self._is_first_copy, steps):
            is_old = step.place.time <= mark.time
            if is_old and digest(step.skill) not in mark.unknown_skills:
                done.known += not step.skill
                continue
            if (event := await self._event(step)) is None:
                unknown.add(step.skill)
                continue
            recorded = recorded or await Recorded.read(self._client, session_id)
            key = event.name if isinstance(event, Use) else ""
            if recorded.holds(step, event.event_id, key) or (is_old and not recorded.exists):
                done.known += not step.skill
                continue
            await self._send(event)
            self._sessions.add(session_id)
            done.sessions = len(self._sessions)
            done.uses += bool(step.skill)
            done.turns += not step.skill
        done.unknown_skills = sorted(unknown.union(done.unknown_skills))
        self._marks.move(session_id, max(times), unknown)

    def _is_first_copy(self, step: Step) -> bool:
        before = len(self._seen)
        self._seen.add(digest(step.kind, step.place.row_id, step.skill))
        return len(self._seen) > before

    async def _event(self, step: Step) -> Event | None:
        """None for a skill that no catalogue has."""
        place = step.place
        event_id = digest(TAG, step.kind, place.row_id, step.skill)
        event: Event
        if not step.skill:
            event = TurnStopped(
                session_id=place.session_id,
                text=step.text,
                role="user" if step.kind == "user" else "assistant",
                hash_text=step.kind != "user",
            )
            # The hook may be sending this very reply.
            event_id = event_id if step.kind == "user" else reply_id(step.turn, step.text)
        elif found := await self._item(step):
            catalog, key = found
            query = step.text or None
            event = Use(session_id=place.session_id, name=key, catalog=catalog, query=query)
        else:
            return None
        return structs.replace(
            event,
            event_id=event_id,
            turn=step.turn,
            agent_id=self._agent_id,
            tags=(TAG,),
            occurred=place.time,
        )

    async def _item(self, step: Step) -> tuple[str, str] | None:
        """The catalogue that the host would search there now, or else a more general one."""
        catalogs = [self._catalog] if self._catalog else [self._host, DEFAULT_CATALOG]
        if not self._catalog and step.place.cwd and Path(step.place.cwd).is_dir():
            catalogs.insert(0, self._catalog_for(self._host, Path(step.place.cwd)))
        for catalog in catalogs:
            if catalog not in self._keys:
                sources = (await Storage(self._client.log).read(catalog)).sources
                skills = [e for e in merge(sources).entries.values() if e.kind == "skill"]
                # A transcript may know a skill only by its folder.
                by_folder = {PurePath(e.folder).name: e.key for e in skills[::-1] if e.folder}
                self._keys[catalog] = by_folder | {entry.key: entry.key for entry in skills}
            if key := self._keys[catalog].get(step.skill):
                return catalog, key
        return None
