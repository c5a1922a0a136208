"""Records as flat rows. The columns come from the records' types, so they never depend on data."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

from msgspec import inspect

from turnstream.client.records import time_of
from turnstream.contract.codec import encode
from turnstream.contract.privacy import shareable
from turnstream.log.service import Spec

Row = dict[str, Any]

_FIRST: dict[str, type] = {"timestamp": datetime, "session_id": str, "id": str, "type": str}
_OTHER = "other"
"""As JSON: the fields that no known type of record has."""
_PLAIN: dict[type, type] = {inspect.BoolType: bool, inspect.IntType: int, inspect.FloatType: float}


class Table:
    def __init__(self, specs: Sequence[Spec]) -> None:
        self.columns = dict(_FIRST)
        """Each one's type. A list or a table is text, in JSON."""
        self._nested: set[str] = set()
        for spec in specs:
            for kind in spec.records:
                for name, column in self._columns_of(inspect.type_info(kind), ""):
                    if name not in _FIRST:
                        self.columns[name] = _wider(self.columns.get(name, column), column)
        self.columns[_OTHER] = str

    def _columns_of(self, struct: Any, prefix: str) -> Iterator[tuple[str, type]]:
        fields = shareable({field.encode_name: field.type for field in struct.fields})
        for name, kind in fields.items():
            kind = _without_null(kind)
            if isinstance(kind, inspect.StructType) and not kind.array_like and not prefix:
                self._nested.add(name)
                yield from self._columns_of(kind, f"{name}_")
            else:
                yield prefix + name, _PLAIN.get(type(kind), str)

    def row(self, record: dict[str, Any]) -> Row:
        """Only the columns that this record has."""
        row: Row = {"timestamp": datetime.fromtimestamp(time_of(record) / 1000, UTC)}
        other = {}
        for name, value in self._cells(shareable(record)):
            if name not in self.columns or name in (*row, _OTHER):
                other[name] = value
            elif isinstance(value, list | dict):
                row[name] = encode(value).decode()
            else:
                row[name] = value
        return row | {_OTHER: encode(other).decode()} if other else row

    def _cells(self, record: dict[str, Any]) -> Iterable[tuple[str, Any]]:
        for name, value in record.items():
            if name in self._nested and isinstance(value, dict):
                yield from ((f"{name}_{inner}", cell) for inner, cell in shareable(value).items())
            elif not (name in self._nested and value is None):
                yield name, value


def _wider(one: type, other: type) -> type:
    if one is other:
        return one
    return float if {one, other} == {int, float} else str


def _without_null(kind: Any) -> Any:
    if isinstance(kind, inspect.UnionType):
        others = [each for each in kind.types if not isinstance(each, inspect.NoneType)]
        kind = others[0] if len(others) == 1 else kind
    return kind.type if isinstance(kind, inspect.Metadata) else kind
