"""Reading the files that users bring, with errors that name the file and the line."""

import io
import re
import sys
import tomllib
import unicodedata
from collections.abc import Iterator
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import IO, Any, TypeVar

from turnstream.contract.codec import decode
from turnstream.contract.errors import InvalidInput, TooLarge, TurnstreamError
from turnstream.contract.limits import MIB

T = TypeVar("T")

MAX_READ_BYTES = 32 * MIB
"""The most that is held at once: one line, or a file that is read whole."""


def decode_text(data: bytes) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InvalidInput(f"not UTF-8 text (byte {error.start}); save it as UTF-8") from None


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_READ_BYTES + 1)
        if len(data) > MAX_READ_BYTES:
            raise _too_large(str(path), MAX_READ_BYTES)
        return io.TextIOWrapper(io.BytesIO(data), "utf-8-sig").read()
    except UnicodeDecodeError:
        raise InvalidInput(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise _unreadable(path, error) from None


def read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path)
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        place = re.search(r"line (\d+), column (\d+)", str(error))
        hint = _look_alike_at(text, int(place[1]) - 1, int(place[2]) - 1) if place else ""
        raise InvalidInput(f"{path} is not valid TOML: {error}{hint}") from None


def _look_alike_at(text: str, line: int, column: int) -> str:
    """Names a full-width comma, curly quote or odd space there, which the eye would miss."""
    found = text.split("\n")[line][column : column + 1]
    if found.isascii() or found.isalnum():
        return ""
    return f"; there is a {unicodedata.name(found, 'control character').lower()}, so retype it"


def numbered_lines(path: Path, limit: int = MAX_READ_BYTES) -> Iterator[tuple[int, bytes]]:
    """The lines that are not blank, one at a time. The path `-` is standard input."""
    try:
        with nullcontext(sys.stdin.buffer) if str(path) == "-" else path.open("rb") as file:
            for number, line in enumerate(bounded_lines(file, path, limit), 1):
                if content := line.removeprefix(b"\xef\xbb\xbf").strip():
                    yield number, content
    except OSError as error:
        raise _unreadable(path, error) from None


def bounded_lines(file: IO[bytes], path: Path, limit: int = MAX_READ_BYTES) -> Iterator[bytes]:
    """Every line of an open file, with its end. A huge one is refused before it is read whole."""
    # Latin-1 gives each byte back as it was, and only a text reader ends a line at a lone CR.
    reader = io.TextIOWrapper(file, "latin-1", newline="")
    for number, line in enumerate(iter(partial(reader.readline, limit + 1), ""), 1):
        if len(line) > limit:
            raise _too_large(f"{path}, line {number},", limit)
        yield line.encode("latin-1")


def read_rows(path: Path, shape: type[T]) -> list[T]:
    """A whole JSON Lines file, refused at its first bad line."""
    rows = []
    for number, line in numbered_lines(path):
        try:
            rows.append(decode(decode_text(line), shape))
        except TurnstreamError as error:
            raise InvalidInput(f"{path}, line {number}: {error}") from None
    return rows


def _unreadable(path: Path, error: OSError) -> InvalidInput:
    return InvalidInput(f"cannot read {path}: {error.strerror}; check the path")


def _too_large(what: str, limit: int) -> TooLarge:
    return TooLarge(f"{what} is over the limit of {limit // MIB} MiB; is it the right file?")
