"""Watching the feed."""

from contextlib import suppress
from typing import Annotated, Any

from cyclopts import Parameter

from turnstream.cli.common import Json, console, plain, when
from turnstream.cli.reading.gist import gist
from turnstream.client import Client
from turnstream.client.records import time_of
from turnstream.contract.codec import encode
from turnstream.contract.errors import InvalidInput, NotFound
from turnstream.contract.privacy import shareable


async def tail(
    *,
    last: Annotated[int, Parameter(name=("--last", "-n"))] = 10,
    session: str | None = None,
    types: Annotated[tuple[str, ...], Parameter(name="--type", negative=())] = (),
    troubled: Annotated[bool, Parameter(negative=())] = False,
    json: Json = False,
) -> None:
    """Show every session's records as they are committed, until Ctrl-C.

    Parameters
    ----------
    last
        How many of the feed's latest records to go through first.
    session
        Only this session's, by its id or the start of it.
    types
        Only records of this type, such as turn_scored. It may be repeated.
    troubled
        Only the records that make a session troubled.
    """
    async with Client() as client:
        known = [name for spec in client.specs for name in spec.record_types]
        if unknown := [name for name in types if name not in known]:
            raise InvalidInput(f"{unknown[0]!r} is no record type; use {', '.join(sorted(known))}")
        # One that has not begun yet is taken at its word.
        with suppress(NotFound):
            session = session and await client.session_starting(session)
        async for record in client.tail(last):
            if (
                session in (None, record["session_id"])
                and (not types or record["type"] in types)
                and (not troubled or "trouble" in record)
            ):
                _show(shareable(record), json=json)


def _show(record: dict[str, Any], *, json: bool) -> None:
    if json:
        print(encode(record).decode(), flush=True)
        return
    cells = [when(time_of(record)), record["session_id"] or "-", record["type"], gist(record)]
    if trouble := record.get("trouble"):
        cells.append(f"TROUBLED {trouble['score']:.2f} ({', '.join(trouble['reasons'])})")
    line = "  ".join(plain(cell) for cell in cells if cell)
    console.print(line, style="red" if trouble else None, soft_wrap=True)
