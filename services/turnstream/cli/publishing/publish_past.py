"""`publish --from`: a host's past transcripts, and then the report on them."""

import asyncio
import time
from pathlib import Path

from msgspec import structs

from turnstream.cli.common import console, counted, errors, plain, print_json
from turnstream.cli.reading.report import print_report
from turnstream.client import Client
from turnstream.contract.errors import InvalidInput
from turnstream.contract.limits import check_id
from turnstream.contract.log import Event
from turnstream.contract.trouble import MAX_REPORT_DAYS
from turnstream.history.files import HostName, find_transcripts
from turnstream.history.publishing import Published, Publisher

_INBOXES = ("turns", "queries")
# Publishing keeps this close to the workers, so that live turns do not queue behind the past.
_MOST_WAITING = 200
_PATIENCE_SECONDS = 60.0
_SHOWN = 10
_DAY_MS = 86_400_000


async def publish_past(
    host: HostName, path: Path | None, agent_id: str, catalog: str | None, json: bool
) -> None:
    check_id("agent_id", agent_id)
    transcripts = find_transcripts(host, path)
    async with Client() as client:
        pace = _Pace(client)
        publisher = Publisher(client, host, pace.send, agent_id=agent_id, catalog=catalog)
        done = publisher.done
        showing = asyncio.create_task(_show_progress(done, len(transcripts)))
        try:
            await publisher.publish(transcripts)
            await pace.wait(0)
        finally:
            showing.cancel()
            await asyncio.wait([showing])
        for problem in done.problems[:_SHOWN]:
            errors.print(plain(f"warning: {problem}"))
        if more := len(done.problems[_SHOWN:]):
            errors.print(f"warning: {counted(more, 'more file')} had problems; --json lists all")
        if done.earliest is None:
            raise InvalidInput(
                f"no conversation of {host} is in those files; check --from and PATH"
            )
        days = int(time.time() * 1000) // _DAY_MS - done.earliest // _DAY_MS + 1
        days = max(7, min(days, MAX_REPORT_DAYS))
        report = await client.report(days, agent_id=agent_id) if pace.has_workers else None
    if json:
        print_json({**structs.asdict(done), "report": report})
        return
    _print_summary(done)
    if report:
        print_report(report)
    else:
        console.print(
            f"not all are scored yet; `turnstream status` says why, and then "
            f"`turnstream report --days {days}` gives the report",
            soft_wrap=True,
        )


class _Pace:
    def __init__(self, client: Client) -> None:
        self._client, self._sent = client, 0
        self.has_workers = True

    async def send(self, event: Event) -> None:
        await self._client.publish(event)
        self._sent += 1
        if self._sent % _MOST_WAITING == 0:
            await self.wait(_MOST_WAITING)

    async def wait(self, most: int) -> None:
        """Until `most` events wait, or none that is ours, unless the workers do nothing."""
        began = moved = time.monotonic()
        before = None
        while self.has_workers:
            status, now = await self._client.status(), time.monotonic()
            waiting = sum(status.backlog.get(inbox, 0) for inbox in _INBOXES)
            oldest = max(status.oldest_seconds.get(inbox, 0) for inbox in _INBOXES)
            if waiting <= most or oldest < now - began - 1:
                return
            if waiting != before:
                before, moved = waiting, now
            has_replicas = bool(status.replicas) or status.starting
            self.has_workers = has_replicas and now - moved < _PATIENCE_SECONDS
            await asyncio.sleep(0.2)


async def _show_progress(done: Published, total: int) -> None:
    def line() -> str:
        read = f"read {done.transcripts:,} of {counted(total, 'transcript')}"
        return f"{read}: {counted(done.turns, 'new turn')}"

    if errors.is_terminal:
        with errors.status(line()) as status:
            while True:
                await asyncio.sleep(0.2)
                status.update(line())
    try:
        while True:
            await asyncio.sleep(5)
            errors.print(line())
    finally:
        errors.print(line())


def _print_summary(done: Published) -> None:
    known = f"; {done.known:,} had been published before" if done.known else ""
    console.print(
        f"published {counted(done.turns, 'turn')} and {counted(done.uses, 'skill use')} "
        f"of {counted(done.sessions, 'session')}{known}",
        soft_wrap=True,
    )
    if names := done.unknown_skills:
        listed = ", ".join(names[:_SHOWN]) + ", …" * (len(names) > _SHOWN)
        advice = "sync them or name their --catalog, and run this again"
        console.print(
            plain(f"not learned, since no catalogue has them: {listed}; {advice}"), soft_wrap=True
        )
    console.print()
