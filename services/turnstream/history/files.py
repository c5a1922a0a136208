"""Finding transcripts and reading their rows. They are only ever opened for reading."""

import io
import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Literal

import zstandard

from turnstream.contract.errors import InvalidInput
from turnstream.history import claude_code, codex
from turnstream.history.conversation import Row, Step, time_of

HostName = Literal["claude-code", "codex"]

_HOSTS = {"claude-code": claude_code, "codex": codex}
_ENDINGS = (".jsonl", ".jsonl.zst")
_OPENING_ROWS = 50


@dataclass
class Transcript:
    host: HostName
    path: Path
    # Why some of it was not read.
    problem: str = ""

    @property
    def name(self) -> str:
        return self.path.name.removesuffix(".zst").removesuffix(".jsonl")

    def steps(self) -> list[Step]:
        steps: list[Step] = _HOSTS[self.host].read(self._rows(), self.name)
        return steps

    def started(self) -> int:
        return next(filter(None, map(time_of, islice(self._rows(), _OPENING_ROWS))), 0)

    def _rows(self) -> Iterator[Row]:
        bad = []
        try:
            with self._open() as file:
                lines = (line for chunk in file for line in chunk.splitlines(keepends=True))
                for number, line in enumerate(lines, 1):
                    try:
                        row = json.loads(line)
                    except (ValueError, RecursionError):
                        # With no end of line, the host may be writing it right now.
                        if line.strip() and line.endswith((b"\n", b"\r")):
                            bad.append(number)
                    else:
                        if isinstance(row, dict):
                            yield row
        except OSError as error:
            self.problem = f"cannot be read: {error.strerror}"
        except zstandard.ZstdError:
            self.problem = "is not valid Zstandard"
        if bad:
            more = f", nor are {len(bad) - 1:,} more" * (len(bad) > 1)
            self.problem = f"line {bad[0]} is not JSON in UTF-8{more}"

    def _open(self) -> io.BufferedIOBase:
        if self.path.suffix == ".zst":
            return io.BufferedReader(zstandard.open(self.path, "rb"))
        return self.path.open("rb")


def find_transcripts(host: HostName, path: Path | None) -> list[Transcript]:
    """The oldest first, so that a session comes before its forks."""
    places: list[Path] = [path.expanduser()] if path else _HOSTS[host].folders()
    if path and not places[0].exists():
        raise InvalidInput(f"{path} does not exist; check the path")
    files = [place for place in places if place.is_file()]
    for place in places:
        inside = (file for file in place.rglob("*.jsonl*") if file.name.endswith(_ENDINGS))
        files += sorted(file for file in inside if file.is_file())
    if not files:
        raise InvalidInput(f"{places[0]} holds no .jsonl transcript; name the folder that does")
    found = [Transcript(host, file) for file in files]
    return sorted(found, key=lambda each: (each.started(), each.path.stat().st_mtime))
