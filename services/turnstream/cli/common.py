"""What the commands share."""

import sys
from collections.abc import Iterable
from datetime import datetime
from typing import Annotated, Any

import msgspec
from cyclopts import Parameter
from rich import box
from rich.console import Console
from rich.table import Table

from turnstream.contract.codec import encode

Json = Annotated[bool, Parameter(name="--json", negative=(), help="Print JSON.")]

# No markup or emoji codes: an id or a description is text, whatever it looks like.
console = Console(markup=False, highlight=False, emoji=False)
errors = Console(markup=False, highlight=False, emoji=False, stderr=True, soft_wrap=True)
if not console.is_terminal:
    console.width = 200

_CONTROLS = {code: repr(chr(code))[1:-1] for code in (*range(32), *range(127, 160))}


def print_json(data: Any) -> None:
    sys.stdout.write(msgspec.json.format(encode(data)).decode() + "\n")


def plain(text: object) -> str:
    """On one line, and with no control character that a terminal would obey."""
    return str(text).translate(_CONTROLS)


def when(time_ms: int) -> str:
    return datetime.fromtimestamp(time_ms / 1000).strftime("%Y-%m-%d %H:%M:%S")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def print_table(headers: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for header in headers:
        table.add_column(header, overflow="fold")
    for row in rows:
        table.add_row(*("" if cell is None else plain(cell) for cell in row))
    console.print(table)
