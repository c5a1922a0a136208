"""`turnstream review`: from past conversations to one page of findings."""

import asyncio
import signal
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from turnstream.cli.common import console, counted, plain
from turnstream.cli.connecting.host_options import Paths, existing
from turnstream.cli.publishing.progress import print_problems, showing_progress
from turnstream.cli.running.scratch import scratch_pipeline, until_ready
from turnstream.history.conversation import Source
from turnstream.history.review.page import check_writable
from turnstream.history.review.reviewing import Review
from turnstream.history.review.words import Language
from turnstream.history.sources import conversations
from turnstream.intent.file import read_intents
from turnstream.settings import load_settings

_PROBLEMS_SHOWN = 10


async def review(
    path: Annotated[Path | None, Parameter(allow_leading_hyphen=True)] = None,
    /,
    *,
    source: Annotated[Source | None, Parameter(name="--from")] = None,
    out: Path = Path("review.html"),
    intents: Path | None = None,
    skills: Paths = (),
    since: str | None = None,
    until: str | None = None,
    language: Language | None = None,
) -> None:
    """Write one page that shows where an agent fails its users, and print the main findings.

    Nothing needs to be running, no text leaves this machine, and only the page is left behind.

    Parameters
    ----------
    path
        A file of conversations, or a folder of them. By default, the host's own transcripts.
    source
        Who wrote them. By default messages if there is a PATH, and else claude-code.
    out
        The page to write. It quotes the conversations, so only you can read it.
    intents
        An intents file, to use instead of the default intents.
    skills
        A folder of skills or an MCP configuration, to sort the requests by. May be repeated.
    since
        The first day, such as 2026-12-01. By default, the history's first.
    until
        The day after the last. By default, the review runs to the history's end.
    language
        Of the page and the findings. By default, that of the locale.
    """
    out, skills = out.expanduser(), existing("--skills", skills)
    check_writable(out)
    own_intents = read_intents(intents) if intents else None
    reviewed, problems = Review(since, until), list[str]()
    source = source or ("messages" if path else "claude-code")
    history = conversations(source, path, problems.append, progress=reviewed.note_progress)
    _stop_tidily_on(signal.SIGTERM, signal.SIGHUP)
    try:
        async with (
            showing_progress(lambda: reviewed.progress),
            scratch_pipeline(load_settings()) as client,
        ):
            if own_intents:
                await client.sync_intents(own_intents)
            if skills:
                await client.sync_catalog(skills)
            await until_ready(client)
            await reviewed.score(client, history, problems.append, search=bool(skills))
            report, findings = await reviewed.write(client, out, language)
    finally:
        print_problems(problems, _PROBLEMS_SHOWN)
    totals = report.totals
    read = f"{counted(totals.requests, 'request')} in {counted(totals.sessions, 'conversation')}"
    console.print(f"{read}; {totals.rate:.1%} drew pushback\n")
    for number, finding in enumerate(findings, 1):
        console.print(f"{number}. {plain(finding.says)}", soft_wrap=True)
    console.print(f"\nthe review is in {plain(out)}", soft_wrap=True)


def _stop_tidily_on(*signals: signal.Signals) -> None:
    """As Ctrl-C does, so that the temporary folder goes too."""
    for number in signals:
        asyncio.get_running_loop().add_signal_handler(number, signal.raise_signal, signal.SIGINT)
