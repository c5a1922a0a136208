"""Commands on the log as a whole: rebuild, export and import."""

import os
import shutil
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Annotated, BinaryIO

from cyclopts import Parameter

from turnstream.cli.common import Json, console, counted, errors, plain, print_json
from turnstream.client import Client
from turnstream.contract.codec import encode
from turnstream.contract.errors import Conflict, InvalidInput
from turnstream.contract.log import Transferred

FileOrDash = Annotated[Path, Parameter(allow_leading_hyphen=True)]
Switch = Annotated[bool, Parameter(negative=())]
STANDARD = Path("-")


async def rebuild(*, verify: Switch = False, json: Json = False) -> None:
    """Recreate counters, summaries and snapshots from the records, while traffic goes on.

    Parameters
    ----------
    verify
        Change nothing, and fail if anything differs from a fold from nothing.
    """
    async with Client() as client:
        rebuilt = await client.rebuild(verify=verify)
    if json:
        print_json(rebuilt)
    else:
        for key in rebuilt.differences:
            console.print(f"{'differs' if verify else 'mended'}: {plain(key)}")
        for what in rebuilt.skipped:
            console.print(f"left alone: {plain(what)}")
        folded = f"{counted(rebuilt.records, 'record')} in {counted(rebuilt.streams, 'stream')}"
        advice = "; `turnstream rebuild` mends them" if verify and rebuilt.differences else ""
        console.print(f"folded {folded}: {counted(len(rebuilt.differences), 'difference')}{advice}")
    if verify and rebuilt.differences:
        sys.exit(1)


async def export(file: FileOrDash = STANDARD, /, *, json: Json = False) -> None:
    """Write everything out as JSON Lines. Waiting events and dead letters hold their text.

    Parameters
    ----------
    file
        Where to; - is standard output.
    """
    async with Client() as client:
        with replacing(file) as output:
            totals = await client.export_to(output)
    if file == STANDARD or not file.is_file():
        errors.print(encode(totals).decode() if json else f"exported {_summary(totals)}")
    elif json:
        print_json(totals)
    else:
        console.print(f"exported {_summary(totals)}")


@contextmanager
def replacing(file: Path) -> Iterator[BinaryIO]:
    """A failed export leaves the last good one in place."""
    if file == STANDARD:
        yield sys.stdout.buffer
        return
    _exit_cleanly_on_signals()
    try:
        if file.exists() and not file.is_file():
            # A pipe or a device is written to, and must stay what it is.
            with file.open("wb") as stream:
                yield stream
            return
        file = file.resolve()
        # A file with no name is left behind by nothing, so the export gets one only when complete.
        with TemporaryFile(dir=file.parent) as output:
            yield output
            output.seek(0)
            with TemporaryDirectory(dir=file.parent, prefix=".export-") as folder:
                draft = Path(folder, "draft")
                draft.touch(0o600)
                with draft.open("wb") as named:
                    shutil.copyfileobj(output, named, 2**20)
                    named.flush()
                    os.fsync(named.fileno())
                draft.replace(file)
    except OSError as error:
        raise InvalidInput(f"cannot write {file}: {error.strerror}") from None


def _exit_cleanly_on_signals() -> None:
    """Temporary files hold conversation text, and are removed only if the stack unwinds."""
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _: sys.exit(128 + received))


async def import_(
    file: FileOrDash, /, *, restore_erased: Switch = False, json: Json = False
) -> None:
    """Read an export in. It only adds what is missing, and fails if a session cannot be merged.

    Parameters
    ----------
    file
        A file that `turnstream export` wrote; - is standard input.
    restore_erased
        Also bring back what has been erased since the backup was taken.
    """
    _exit_cleanly_on_signals()
    async with Client() as client:
        totals = await client.import_from(file, restore_erased=restore_erased)
    if json:
        print_json(totals)
    else:
        for name in totals.merged:
            console.print(f"merged with the records that it has gained since: {plain(name)}")
        for name in totals.differing:
            console.print(f"kept as it is here, though the backup differs: {plain(name)}")
        kept = f"; {totals.kept:,} already here were left as they were" if totals.kept else ""
        console.print(f"imported {_summary(totals)}{kept}")
        if totals.erased:
            console.print(
                f"left out {counted(totals.erased, 'record')} erased since this backup; "
                "--restore-erased brings erased data back"
            )
    if any(not name.startswith("document ") for name in totals.differing):
        raise Conflict(
            "retention has trimmed some of these, so the backup cannot be merged into them; "
            "erase each one and import with --restore-erased to take the backup's"
        )


def _summary(totals: Transferred) -> str:
    return (
        f"{counted(totals.records, 'record')} in {counted(totals.streams, 'stream')}, "
        f"{counted(totals.waiting_events, 'waiting event')}, "
        f"{counted(totals.dead_letters, 'dead letter')} and "
        f"{counted(totals.documents, 'shared document')}"
    )
