"""`publish --from`: past conversations, and then the report on them."""

import sys
import time
from pathlib import Path

from msgspec import structs

from turnstream.cli.common import console, counted, plain, print_json
from turnstream.cli.publishing.progress import print_problems, showing_progress
from turnstream.cli.reading.report import print_report
from turnstream.client import Client
from turnstream.contract.errors import InvalidInput
from turnstream.contract.limits import check_id
from turnstream.contract.trouble import MAX_REPORT_DAYS
from turnstream.history.conversation import Source
from turnstream.history.files import find_transcripts
from turnstream.history.publishing import Published, Publisher
from turnstream.history.sources import conversations
from turnstream.hosts.skills import catalog_for

_SHOWN = 10
_DAY_MS = 86_400_000


async def publish_past(
    source: Source,
    path: Path | None,
    agent_id: str | None,
    catalog: str | None,
    restore_erased: bool,
    json: bool,
) -> None:
    check_id("agent_id", agent_id or source)
    paths = [] if source == "messages" else find_transcripts(source, path)
    problems: list[str] = []
    share = 0.0

    def on_progress(read: float) -> None:
        nonlocal share
        share = read

    def line() -> str:
        read = f"read {counted(done.conversations, 'conversation')} ({share:.0%})"
        return f"{read}: {counted(done.turns, 'new turn')}"

    async with Client() as client:
        publisher = Publisher(
            client,
            agent_id=agent_id,
            catalog=catalog,
            project_catalog=catalog_for,
            restore_erased=restore_erased,
        )
        first = () if source == "messages" else await publisher.published(source, paths)
        found = conversations(source, path, problems.append, progress=on_progress, first=first)
        done = publisher.done
        async with showing_progress(line):
            await publisher.publish(found, problems.append)
            share, scored = 1.0, await publisher.scored()
        print_problems(problems, None if source == "messages" else _SHOWN)
        if not done.conversations:
            raise InvalidInput(f"no conversation was read with --from {source}; check it and PATH")
        # A day more, since the report's days are not those of UTC.
        days = (time.time_ns() // 10**6 - done.earliest) // _DAY_MS + 2 if done.earliest else 0
        days = max(7, min(days, MAX_REPORT_DAYS))
        agent_id = agent_id or (None if source == "messages" else source)
        report = await client.report(days, agent_id=agent_id) if scored else None
    if json:
        counts = {**structs.asdict(done), "transcripts": len(paths)}
        print_json({**counts, "problems": problems, "report": report})
    else:
        _print_summary(done)
        if report:
            print_report(report)
        else:
            console.print(
                f"not all are scored yet; `turnstream status` says why, and then "
                f"`turnstream report --days {days}` gives the report",
                soft_wrap=True,
            )
    # A host leaves broken lines behind as a matter of course. A file of one's own can be mended.
    if problems and source == "messages":
        sys.exit(1)


def _print_summary(done: Published) -> None:
    known = f"; {done.known:,} had been published before" if done.known else ""
    console.print(
        f"published {counted(done.turns, 'turn')} and {counted(done.uses, 'skill use')} "
        f"of {counted(done.sessions, 'session')}{known}",
        soft_wrap=True,
    )
    if done.erased:
        stay = f"what came before the erasure of {counted(done.erased, 'session')} was left out"
        console.print(f"{stay}; --restore-erased publishes it", soft_wrap=True)
    if names := done.unknown_skills:
        listed = ", ".join(names[:_SHOWN]) + ", …" * (len(names) > _SHOWN)
        advice = "sync them or name their --catalog, and run this again"
        console.print(
            plain(f"not learned, since no catalogue has them: {listed}; {advice}"), soft_wrap=True
        )
    console.print()
