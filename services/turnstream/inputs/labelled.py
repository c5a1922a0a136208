"""Labelled files, for evaluating and teaching: JSON Lines, or a spreadsheet's CSV or TSV."""

import csv
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import inspect

from turnstream.contract.codec import decode, encode
from turnstream.contract.errors import InvalidInput, TurnstreamError
from turnstream.contract.limits import MAX_EVENT_BYTES
from turnstream.inputs.files import read_rows, read_text
from turnstream.message.text import fold_text

T = TypeVar("T", bound=msgspec.Struct)

_DELIMITERS = "\t,;"
_ROWS_ABOVE_HEADER = 20
_NOTHING = ("", "null", "none", "(none)")
_TEXT_COLUMNS = ("text", "query", "utterance", "sentence", "message", "prompt", "文本", "问题")
_OTHER_NAMES = {
    "text": _TEXT_COLUMNS,
    "query": _TEXT_COLUMNS,
    "intent": ("label", "意图", "标签"),
    "relevant": ("skill", "skills", "tool", "tools", "label", "技能", "标签"),
    "label": ("emotion", "情绪", "标签"),
    "conversation": ("conversation_id", "dialogue", "session", "session_id", "对话"),
}
_BETWEEN_NAMES = re.compile(r"[|\n,;，；、]")
_BETWEEN_TEXTS = re.compile(r"[|\n]")
_JSON_START = re.compile(r"\s*(\{|\Z)")

_FENCE = "```"  # What ends a table that was copied from a chat.
csv.field_size_limit(MAX_EVENT_BYTES)


def read_labelled(path: Path, shape: type[T]) -> list[T]:
    """Every row as `shape`, whose fields are the columns. The first bad row refuses the file.

    In a table, an empty cell is null or the field's default, and a list is written `a|b`.
    """
    if str(path) == "-" or path.suffix.lower() == ".jsonl":
        return read_rows(path, shape)
    text = read_text(path)
    if _JSON_START.match(text):
        return read_rows(path, shape)
    rows = []
    for number, cells in _table(path, text, shape):
        try:
            rows.append(decode(encode(cells), shape))
        except TurnstreamError as error:
            raise InvalidInput(f"{path}, line {number}: {error}") from None
    return rows


def _table(path: Path, text: str, shape: type[T]) -> Iterator[tuple[int, dict[str, Any]]]:
    info = inspect.type_info(shape)
    assert isinstance(info, inspect.StructType)
    fields = {field.encode_name: field for field in info.fields}
    delimiter, header_line, header = _find_header(path, text, fields)
    columns = _columns(header, fields)
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    while True:
        number = reader.line_num + 1
        try:
            row = next(reader, None)
        except csv.Error as error:
            raise InvalidInput(
                f"{path}, line {number}: {error}; a cell that starts with a quote must end with "
                'one, and a quote inside it is written ""'
            ) from None
        if row is None:
            return
        if (
            number <= header_line
            or row in (header, [_FENCE])
            or not any(cell.strip() for cell in row)
        ):
            continue
        if any(cell.strip() for cell in row[len(header) :]):
            raise InvalidInput(
                f"{path}, line {number} has {len(row)} cells, but the header has {len(header)}; "
                f"put quotes around a text that holds {delimiter!r}"
            )
        row += [""] * (len(header) - len(row))
        cells = {name: _value(row[place], fields[name]) for name, place in columns.items()}
        yield number, {name: cell for name, cell in cells.items() if cell is not msgspec.UNSET}


def _find_header(
    path: Path, text: str, fields: Mapping[str, inspect.Field]
) -> tuple[str, int, list[str]]:
    """The delimiter, and the first row that names the columns; a title may stand above it."""
    required = {name for name, field in fields.items() if field.required}
    for number, line in enumerate(islice(io.StringIO(text), _ROWS_ABOVE_HEADER), 1):
        for delimiter in _DELIMITERS:
            row = next(csv.reader([line[:4096]], delimiter=delimiter, skipinitialspace=True))
            columns = _columns(row, fields)
            if len(columns) > 1 and required <= set(columns):
                return delimiter, number, row
    raise InvalidInput(
        f"{path} is neither JSON Lines nor a table with a header; "
        f"its first row must name the columns, from: {', '.join(fields)}"
    )


def _columns(header: Sequence[str], fields: Mapping[str, inspect.Field]) -> dict[str, int]:
    """The place of each field in a row. A field's own name wins over its other names."""
    names = ["_".join(fold_text(cell).split()) for cell in header]
    columns = {name: names.index(name) for name in fields if name in names}
    for name in fields:
        for other in _OTHER_NAMES.get(name, ()):
            free = other in names and names.index(other) not in columns.values()
            if free and name not in columns:
                columns[name] = names.index(other)
    return columns


def _value(cell: str, field: inspect.Field) -> Any:
    kinds = field.type.types if isinstance(field.type, inspect.UnionType) else (field.type,)
    found, cell = {type(kind) for kind in kinds}, cell.strip()
    if found & {inspect.ListType, inspect.VarTupleType}:
        return _list(cell, _BETWEEN_TEXTS if field.name == "earlier" else _BETWEEN_NAMES)
    is_text = field.name in _TEXT_COLUMNS
    if inspect.NoneType in found and cell.lower() in _NOTHING and not (is_text and cell):
        return None
    if not cell and not field.required:
        return msgspec.UNSET
    if inspect.BoolType in found:
        truths = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
        return truths.get(cell.lower(), cell)
    return cell


def _list(cell: str, between: re.Pattern[str]) -> list[str]:
    if cell.lower() in _NOTHING:
        return []
    if between is _BETWEEN_NAMES and cell.startswith("[") and cell.endswith("]"):
        cell = re.sub(r"""["']""", "", cell[1:-1])  # as pandas writes a list
    return [part.strip() for part in between.split(cell) if part.strip()]
