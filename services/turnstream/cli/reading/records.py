"""Writing a range of time to a file, for a spreadsheet or a database."""

from turnstream.cli.administering.archive import STANDARD, FileOrDash, replacing
from turnstream.cli.common import counted, errors, plain
from turnstream.cli.reading.record_files import WRITERS, Format
from turnstream.cli.reading.record_rows import Table
from turnstream.client import Client
from turnstream.contract.errors import InvalidInput
from turnstream.inputs.times import parse_time

_ENDINGS = {".jsonl": "jsonl", ".ndjson": "jsonl", ".csv": "csv", ".parquet": "parquet"}


async def records(
    *,
    since: str = "0",
    until: str | None = None,
    out: FileOrDash = STANDARD,
    format: Format | None = None,
) -> None:
    """Write the records of a range of time as flat rows. They hold no conversation text.

    Parameters
    ----------
    since
        A time ago such as 7d, a date, a time such as 2026-12-01T09:30, or Unix milliseconds.
    until
        The end of the range, which is left out. By default, now.
    out
        A file that ends in .jsonl, .csv or .parquet; - is standard output.
    format
        The format, if the file's name does not say it.
    """
    chosen = format or ("jsonl" if out == STANDARD else _ENDINGS.get(out.suffix.lower()))
    if chosen is None:
        raise InvalidInput("--out must end in .jsonl, .csv or .parquet; or else give --format")
    written = 0
    async with Client() as client:
        zone = (await client.report(1)).timezone
        start = parse_time("--since", since, zone)
        end = None if until is None else parse_time("--until", until, zone)
        if end is not None and end <= start:
            raise InvalidInput("--since must be a time before --until")
        table = Table(client.specs)
        with replacing(out) as output, WRITERS[chosen](output, table.columns) as write:
            async for record in client.records_between(start, end):
                write(table.row(record))
                written += 1
    where = "" if out == STANDARD else f" to {plain(out)}"
    errors.print(f"wrote {counted(written, 'record')}{where}")
