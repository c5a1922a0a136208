"""Commands on the log as a whole: rebuild, export and import."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory
from typing import Annotated, BinaryIO

from cyclopts import Parameter

from turnstream.cli.common import Json, console, counted, errors, plain, print_json
from turnstream.client import Client
from turnstream.contract.errors import InvalidInput
from turnstream.contract.log import Transferred

FileOrDash = Annotated[Path, Parameter(allow_leading_hyphen=True)]
_STANDARD = Path("-")


async def rebuild(
    *, verify: Annotated[bool, Parameter(negative=())] = False, json: Json = False
) -> None:
    """Recreate counters and snapshots from the records. Each partition pauses for its turn.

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
        folded = f"{counted(rebuilt.records, 'record')} in {counted(rebuilt.streams, 'stream')}"
        advice = "; `turnstream rebuild` mends them" if verify and rebuilt.differences else ""
        console.print(f"folded {folded}: {counted(len(rebuilt.differences), 'difference')}{advice}")
    if verify and rebuilt.differences:
        sys.exit(1)


async def export(file: FileOrDash = _STANDARD, /, *, json: Json = False) -> None:
    """Write everything out as JSON Lines. Waiting events and dead letters hold their text.

    Parameters
    ----------
    file
        Where to; - is standard output.
    """
    async with Client() as client:
        with _replacing(file) as output:
            totals = await client.export_to(output)
    if json and file != _STANDARD:
        print_json(totals)
    else:
        (errors if file == _STANDARD else console).print(f"exported {_summary(totals)}")


@contextmanager
def _replacing(file: Path) -> Iterator[BinaryIO]:
    """A failed export leaves the last good one in place."""
    if file == _STANDARD:
        yield sys.stdout.buffer
        return
    try:
        with TemporaryDirectory(dir=file.parent, prefix=".export-") as folder:
            draft = Path(folder, "draft")
            draft.touch(0o600)
            with draft.open("wb") as output:
                yield output
                output.flush()
                os.fsync(output.fileno())
            draft.replace(file)
    except OSError as error:
        raise InvalidInput(f"cannot write {file}: {error.strerror}; check the path") from None


async def import_(file: FileOrDash, /, *, json: Json = False) -> None:
    """Read an export in. Nothing that is already there is overwritten.

    Parameters
    ----------
    file
        A file that `turnstream export` wrote; - is standard input.
    """
    async with Client() as client:
        # It is read more than once, which a pipe does not allow.
        with NamedTemporaryFile(prefix="standard-input-") as copy:
            if file == _STANDARD:
                shutil.copyfileobj(sys.stdin.buffer, copy)
                copy.flush()
            totals = await client.import_from(Path(copy.name) if file == _STANDARD else file)
    if json:
        print_json(totals)
    else:
        kept = f"; {totals.kept:,} already here were left as they were" if totals.kept else ""
        console.print(f"imported {_summary(totals)}{kept}")


def _summary(totals: Transferred) -> str:
    return (
        f"{counted(totals.records, 'record')} in {counted(totals.streams, 'stream')}, "
        f"{counted(totals.waiting_events, 'waiting event')}, "
        f"{counted(totals.dead_letters, 'dead letter')} and "
        f"{counted(totals.documents, 'shared document')}"
    )
