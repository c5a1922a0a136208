"""Changing a host's files. Every change is worked out before any file is written."""

import os
from codecs import BOM_UTF8
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from turnstream.contract.codec import decode, encode
from turnstream.contract.errors import InvalidInput
from turnstream.hosts.connect import dsh_patch
from turnstream.hosts.connect.documents import Document, JsonDocument, TomlDocument
from turnstream.hosts.connect.entries import Before, Editor, Entry, has_ours
from turnstream.machine.running import write_private

Files = Mapping[Path, Sequence[Entry]]


@dataclass
class Change:
    path: Path
    text: str
    """Without a byte order mark, and with plain line ends unless the file mixes them."""
    original: bytes
    lines: list[str] = field(default_factory=list)
    remove_file: bool = False

    @classmethod
    def of(cls, path: Path) -> "Change":
        with _editing(path):
            original = path.read_bytes() if path.exists() else b""
            return cls(
                path, original.decode("utf-8-sig").replace(_line_end(original), "\n"), original
            )

    def document(self) -> Document:
        with _editing(self.path):
            return (TomlDocument if self.path.suffix == ".toml" else JsonDocument)(self.text)

    def write(self) -> None:
        """Through a link, so that a file in a dotfiles repository stays there."""
        real, original = self.path.resolve(), self.original
        if self.remove_file:
            real.unlink(missing_ok=True)
            return
        text = self.text.replace("\n", _line_end(original))
        real.parent.mkdir(parents=True, exist_ok=True)
        mode = real.stat().st_mode if real.exists() else 0o600
        write_private(real, BOM_UTF8 * original.startswith(BOM_UTF8) + text.encode())
        real.chmod(mode)


def _line_end(data: bytes) -> str:
    return "\r\n" if data.count(b"\r\n") == data.count(b"\n") > 0 else "\n"


class Connections:
    """Keeps, in turnstream's home, what each file held that `disconnect` must put back."""

    def __init__(self, home: Path) -> None:
        self._file = home / "connections.json"
        saved = self._file.read_bytes() if self._file.exists() else b"{}"
        self._before = decode(saved, dict[str, Before])

    def connect(self, files: Files) -> list[Change]:
        changes = [Change.of(path) for path in files]
        again = any(has_ours(change.document()) for change in changes)
        for change in changes:
            document = change.document()
            editor = Editor(document, self._note(change, again=again))
            with _editing(change.path):
                editor.connect(files[change.path], again=again)
            change.text, change.lines = document.text, editor.lines
        self._save()
        return _write(changes)

    def disconnect(self, files: Files) -> list[Change]:
        changes = [Change.of(path) for path in files]
        if not any(str(c.path) in self._before or has_ours(c.document()) for c in changes):
            return []
        for change in changes:
            document = change.document()
            editor = Editor(document, self._before.get(str(change.path), Before()))
            with _editing(change.path):
                editor.disconnect(files[change.path])
            change.text, change.lines = document.text, editor.lines
        return self._restore(changes)

    def connect_dsh(self, path: Path, rows: str) -> list[Change]:
        change = Change.of(path)
        with _editing(path):
            self._note(change, again=dsh_patch.without_rows(change.text) != change.text)
            if (text := dsh_patch.with_rows(change.text, rows)) != change.text:
                change.text, change.lines = text, [f"+ {line}" for line in rows.splitlines()]
        self._save()
        return _write([change])

    def disconnect_dsh(self, path: Path) -> list[Change]:
        change = Change.of(path)
        with _editing(path):
            if (text := dsh_patch.without_rows(change.text)) != change.text:
                change.text = dsh_patch.as_list(text)
                change.lines = ["- the rows turnstream and turnstream-widget"]
        return self._restore([change])

    def _note(self, change: Change, *, again: bool) -> Before:
        path, text = change.path, change.text
        if not again or str(path) not in self._before:
            ending = text[len(text.rstrip()) :] if text.strip() else None
            self._before[str(path)] = Before(
                file=path.exists(), folder=path.parent.exists(), ending=ending
            )
        return self._before[str(path)]

    def _restore(self, changes: list[Change]) -> list[Change]:
        befores = [self._before.pop(str(change.path), Before()) for change in changes]
        for change, before in zip(changes, befores, strict=True):
            change.remove_file = not before.file and change.text.strip() in ("", "{}", "[]")
            if before.ending is not None:
                change.text = change.text.rstrip() + before.ending
        written = _write(changes)
        for change, before in zip(changes, befores, strict=True):
            if not before.folder:
                with suppress(OSError):
                    change.path.parent.rmdir()
        if self._file.exists():
            self._save()
        return written

    def _save(self) -> None:
        with _editing(self._file):
            write_private(self._file, encode(self._before))


def _write(changes: list[Change]) -> list[Change]:
    changed = [change for change in changes if change.lines]
    for change in changed:
        real = change.path.resolve()
        places = [next(parent for parent in real.parents if parent.exists())]
        if not all(os.access(p, os.W_OK) for p in [*places, *([real] if real.exists() else [])]):
            raise InvalidInput(f"{change.path} is read-only; nothing was changed")
    for change in changed:
        try:
            change.write()
        except OSError as error:
            raise InvalidInput(f"cannot write {change.path}: {error.strerror}") from None
    return changed


@contextmanager
def _editing(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, RecursionError) as error:
        cause = "it is not UTF-8" if isinstance(error, UnicodeError) else str(error)
        cause = (error.strerror or cause) if isinstance(error, OSError) else cause
        raise InvalidInput(f"cannot edit {path}: {cause}; nothing was changed") from None
