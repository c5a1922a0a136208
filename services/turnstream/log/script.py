"""Calling Lua by the names and types of a Python signature."""

import inspect
from collections.abc import Callable, Sequence
from importlib.resources import files
from typing import Annotated, Any, Generic, NamedTuple, ParamSpec, TypeVar

import msgspec

P = ParamSpec("P")
R = TypeVar("R")

Key = Annotated[str, "one of a script's KEYS"]
MoreKeys = Annotated[Sequence[str], "the rest of a script's KEYS"]


class Call(NamedTuple, Generic[R]):
    """What `Store.eval` runs."""

    source: str
    keys: Sequence[str]
    arguments: Sequence[Any]


class script(Generic[P, R]):
    """Makes a function with no body stand for `lua/<its name>.lua` in its part of the package.

    Each parameter is a local variable of that name there. None arrives as false.
    """

    def __init__(self, stub: Callable[P, R]) -> None:
        kinds = {name: each.annotation for name, each in inspect.signature(stub).parameters.items()}
        self._keys = [name for name, kind in kinds.items() if kind == Key]
        self._rest = next((name for name, kind in kinds.items() if kind == MoreKeys), None)
        self._values = [name for name, kind in kinds.items() if kind not in (Key, MoreKeys)]

        names = [f"local {name} = KEYS[{place}]" for place, name in enumerate(self._keys, 1)]
        if self._rest:
            # Lua unpacks only a few thousand values.
            rest = f"{{unpack(KEYS, {len(self._keys) + 1})}}" if self._keys else "KEYS"
            names.append(f"local {self._rest} = {rest}")
        if self._values:
            names.append(f"local {', '.join(self._values)} = unpack(cmsgpack.unpack(ARGV[1]))")
        package = ".".join(stub.__module__.split(".")[:2])
        file = files(package) / "lua" / f"{stub.__name__.lstrip('_')}.lua"
        flags, _, body = file.read_text("utf-8").partition("\n")
        # On one line with the body's first, so that errors give the file's line numbers.
        self.source = f"{flags}\n{' '.join(names)} {body}"

    def __call__(self, *_: P.args, **given: P.kwargs) -> Call[R]:
        named: dict[str, Any] = given
        keys = [*(named[name] for name in self._keys), *named.get(self._rest or "", ())]
        values = _for_lua([named[name] for name in self._values])
        return Call(self.source, keys, [msgspec.msgpack.encode(values)])


def _for_lua(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return list(map(_for_lua, value))
    if isinstance(value, bytes):
        return lua_string(value)
    return False if value is None else value


def lua_string(value: str | bytes) -> str | msgspec.Raw:
    """Redis's MessagePack reader knows no binary type, but takes any bytes as a string."""
    if isinstance(value, str):
        return value
    return msgspec.Raw(b"\xdb" + len(value).to_bytes(4) + value)


class KeyList(list[str]):
    """A script's KEYS, for arguments that name keys by their place."""

    def __init__(self, *fixed: str) -> None:
        super().__init__(fixed)
        self._places: dict[str, int] = {}

    def place(self, key: str) -> int:
        """Its index in Lua; a key that is named twice is passed once."""
        if key not in self._places:
            self.append(key)
            self._places[key] = len(self)
        return self._places[key]
