"""Finding a host's transcripts and reading their rows. They are only ever opened for reading."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import IO, Protocol

from turnstream.contract.errors import InvalidInput, TooLarge
from turnstream.history import claude_code, codex
from turnstream.history.conversation import Conversation, Host
from turnstream.history.rows import Row, time_of
from turnstream.inputs.files import MAX_READ_BYTES, bounded_lines

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd


class Reader(Protocol):
    FOLDERS: tuple[str, ...]

    def user_folder(self) -> Path: ...
    def typed(self, text: str) -> str: ...
    def read(self, rows: Iterable[Row], default_session: str) -> list[Conversation]: ...


READERS: dict[Host, Reader] = {"claude-code": claude_code, "codex": codex}

_ENDINGS = (".jsonl", ".jsonl.zst")
_OPENING_ROWS = 50
_OPENING_BYTES = _FIRST_TAIL_BYTES = 256 * 1024
# The host's latest prompts that a hook reads: the new one, the one before, and one in case of lag.
_RECENT_PROMPTS = 3
_decode = json.JSONDecoder().raw_decode


def find_transcripts(host: Host, path: Path | None) -> list[Path]:
    own = [READERS[host].user_folder() / name for name in READERS[host].FOLDERS]
    places = [path.expanduser()] if path else own
    if path and not places[0].exists():
        raise InvalidInput(f"{path} does not exist; check the path")
    files = [place for place in places if place.is_file()]
    for place in places:
        inside = (file for file in place.rglob("*.jsonl*") if file.name.endswith(_ENDINGS))
        files += sorted(file for file in inside if file.is_file())
    if not files:
        raise InvalidInput(f"{places[0]} holds no .jsonl transcript; name the folder that does")
    return files


def name_of(path: Path) -> str:
    """Claude Code's is the session's id, and Codex's ends with it."""
    return path.name.removesuffix(".zst").removesuffix(".jsonl")


def started(path: Path) -> int:
    opening = islice(_rows(path, lambda problem: None), _OPENING_ROWS)
    return next(filter(None, map(time_of, opening)), 0)


def read_transcript(
    host: Host, path: Path, on_problem: Callable[[str], None]
) -> list[Conversation]:
    return READERS[host].read(_rows(path, on_problem), name_of(path))


def read_latest(host: Host, path: Path, session_id: str) -> Conversation | None:
    """A session's last few turns, however long its transcript is.

    A hook names the path, so nothing is taken from a file that is not this session's transcript.
    """
    try:
        if path.suffix != ".jsonl" or not path.is_file():
            return None
        with path.open("rb") as file:
            return _latest(READERS[host], file, path.stat().st_size, path.stem, session_id)
    except (OSError, ValueError):
        return None


def _latest(
    reader: Reader, file: IO[bytes], size: int, name: str, session_id: str
) -> Conversation | None:
    def read(*parts: bytes) -> Conversation | None:
        rows = chain.from_iterable(_objects(line)[0] for p in parts for line in p.splitlines())
        return next((each for each in reader.read(rows, name) if each.id == session_id), None)

    # The opening rows say whose session it is, and where it was started.
    opening, length = file.read(_OPENING_BYTES), _FIRST_TAIL_BYTES
    while True:
        start = max(0, size - length)
        file.seek(start)
        found = read(opening.partition(b"\n")[0] if start else b"", file.read(length))
        # The first of them may have been cut.
        prompts = list(dict.fromkeys(turn.prompt for turn in (found.turns if found else ())))
        prompts = prompts[bool(start) :][-_RECENT_PROMPTS:]
        if not start or len(prompts) == _RECENT_PROMPTS or length >= MAX_READ_BYTES:
            break
        length = min(4 * length, MAX_READ_BYTES)
    if found:
        found.turns = [turn for turn in found.turns if turn.prompt in prompts]
        found.folder = ((start and read(opening)) or found).folder
    return found


def _rows(path: Path, on_problem: Callable[[str], None]) -> Iterator[Row]:
    bad = []
    try:
        with zstd.open(path) if path.suffix == ".zst" else path.open("rb") as file:
            for number, line in enumerate(bounded_lines(file, path), 1):  # type: ignore[arg-type]
                rows, whole = _objects(line)
                yield from rows
                # With no end of line, the host may be writing it right now.
                if not whole and line.endswith((b"\n", b"\r")):
                    bad.append(number)
    except TooLarge as error:
        on_problem(error.message)
    except OSError as error:
        on_problem(f"{path} cannot be read: {error.strerror}")
    except (zstd.ZstdError, EOFError):
        on_problem(f"{path} is not valid Zstandard")
    if bad:
        more = f", nor are {len(bad) - 1:,} more" * (len(bad) > 1)
        on_problem(f"{path}: line {bad[0]} is not JSON in UTF-8{more}")


def _objects(line: bytes) -> tuple[list[Row], bool]:
    """A line's rows, since two writers sometimes share one; and whether that was all of it."""
    rows: list[Row] = []
    try:
        text, end = line.decode("utf-8-sig").strip(), 0
        while end < len(text):
            row, end = (None, end + 1) if text[end].isspace() else _decode(text, end)
            rows += [row] if isinstance(row, dict) else []
    except json.JSONDecodeError as error:
        # One writer was cut short, and the other's row begins where the JSON breaks.
        with suppress(ValueError, RecursionError):
            rows.append(_decode(text, text.rindex('{"', end + 1, error.pos + 2))[0])
        return rows, False
    except (ValueError, RecursionError):
        return rows, False
    return rows, True
