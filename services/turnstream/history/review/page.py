"""Writing the page: one file that needs no network, and that only its owner can read."""

from collections.abc import Mapping
from datetime import date, datetime, timedelta
from pathlib import Path
from tempfile import NamedTemporaryFile
from zoneinfo import ZoneInfo

from jinja2 import Environment, PackageLoader, StrictUndefined

from turnstream.client import Client
from turnstream.contract.errors import InvalidInput
from turnstream.contract.trouble import Report
from turnstream.history.review import tables
from turnstream.history.review.findings import Finding, main_findings
from turnstream.history.review.themes import Themes
from turnstream.history.review.transcript import Texts, clipped
from turnstream.history.review.words import Language, Words
from turnstream.history.review.worst import worst_conversations

_TEMPLATES = Environment(
    loader=PackageLoader(__package__, "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def check_writable(path: Path) -> None:
    """Before the work, which may take minutes."""
    if path.is_dir():
        raise InvalidInput(f"--out {path} is a folder; name a file, such as review.html")
    try:
        NamedTemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise InvalidInput(f"cannot write in {path.parent}: {error.strerror}") from None


async def write_report(
    client: Client,
    report: Report,
    path: Path,
    language: Language | None = None,
    *,
    agent_id: str | None = None,
    texts: Mapping[str, Texts] | None = None,
    themes: Themes | None = None,
) -> list[Finding]:
    """Returns the main findings. Without `texts`, it links to conversations and quotes none."""
    check_writable(path)
    words, zone = Words(language), ZoneInfo(report.timezone)
    findings = main_findings(report, themes or Themes(), words)
    step, bars = tables.over_time(report.days)
    page = _TEMPLATES.get_template("page.html").render(
        words=words,
        report=report,
        last_day=date.fromisoformat(report.until) - timedelta(1),
        findings=findings,
        step=step,
        bars=bars,
        breakdowns=tables.breakdowns(report),
        failing_tools=tables.failing_tools(report),
        themes=themes,
        worst=await worst_conversations(client, report, texts or {}, agent_id),
        clipped=clipped,
        day_of=lambda time: datetime.fromtimestamp(time / 1000, zone).date(),
    )
    # A new file, since one that is already there may be readable by others.
    try:
        with NamedTemporaryFile("w", encoding="utf-8", dir=path.parent, delete=False) as draft:
            draft.write(page)
        Path(draft.name).replace(path)
    except OSError as error:
        raise InvalidInput(f"cannot write {path}: {error.strerror}") from None
    return findings
