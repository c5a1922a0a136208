"""Writing rows as JSON Lines, CSV or Parquet, without holding them all."""

import codecs
import csv
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from datetime import datetime
from typing import Any, BinaryIO, Literal

from turnstream.cli.reading.record_rows import Row
from turnstream.contract.codec import encode
from turnstream.contract.errors import InvalidInput

Format = Literal["jsonl", "csv", "parquet"]
Columns = Mapping[str, type]
Write = Callable[[Row], object]

_ROWS_IN_A_GROUP = 20_000
_FORMULA_STARTS = ("=", "+", "-", "@")


@contextmanager
def _json_lines(output: BinaryIO, columns: Columns) -> Iterator[Write]:
    yield lambda row: output.write(encode(row) + b"\n")


@contextmanager
def _csv(output: BinaryIO, columns: Columns) -> Iterator[Write]:
    # Without a byte order mark, Excel reads Chinese as the system's own encoding.
    writer = csv.DictWriter(codecs.getwriter("utf-8-sig")(output), list(columns))
    writer.writeheader()
    yield lambda row: writer.writerow({name: _cell(value) for name, value in row.items()})


def _cell(value: Any) -> Any:
    """A spreadsheet runs a cell that looks like a formula; after an apostrophe it is text."""
    if isinstance(value, datetime):
        return value.isoformat(timespec="milliseconds")
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str):
        return value
    start = unicodedata.normalize("NFKC", value.lstrip()[:1])
    return f"'{value}" if start in _FORMULA_STARTS or value.startswith(("\t", "\r")) else value


@contextmanager
def _parquet(output: BinaryIO, columns: Columns) -> Iterator[Write]:
    try:
        import pyarrow as arrow
        from pyarrow import parquet
    except ImportError:
        raise InvalidInput("Parquet needs pyarrow; install `turnstream[parquet]`") from None
    types = {
        str: arrow.string(),
        int: arrow.int64(),
        float: arrow.float64(),
        bool: arrow.bool_(),
        datetime: arrow.timestamp("ms", "UTC"),
    }
    schema = arrow.schema([(name, types[kind]) for name, kind in columns.items()])
    rows: list[Row] = []

    def flush() -> None:
        writer.write_table(arrow.Table.from_pylist(rows, schema))
        rows.clear()

    def write(row: Row) -> None:
        # A column of text may be given a number, as `turn` is.
        rows.append(
            {
                name: str(value) if columns[name] is str else value
                for name, value in row.items()
                if value is not None
            }
        )
        if len(rows) == _ROWS_IN_A_GROUP:
            flush()

    with parquet.ParquetWriter(output, schema, compression="zstd") as writer:
        yield write
        flush()


WRITERS: Mapping[str, Callable[[BinaryIO, Columns], AbstractContextManager[Write]]] = {
    "jsonl": _json_lines,
    "csv": _csv,
    "parquet": _parquet,
}
