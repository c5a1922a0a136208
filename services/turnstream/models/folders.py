"""Model folders that appear whole or not at all, however many processes want one at once."""

import shutil
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from turnstream.contract.codec import decode, encode
from turnstream.contract.errors import InvalidInput, Unavailable

_CHECKSUMS = "checksums-1.json"


def ensure_folder(folder: Path, fill: Callable[[Path], None]) -> Path:
    """`folder`, made by `fill` if it is missing or damaged. An intact one may be read-only."""
    if _is_intact(folder):
        return folder
    with _exclusive(folder) as staging:
        if not _is_intact(folder):
            staging.mkdir()
            fill(staging)
            files = sorted(path for path in staging.rglob("*") if path.is_file())
            checksums = {path.relative_to(staging).as_posix(): _checksum(path) for path in files}
            (staging / _CHECKSUMS).write_bytes(encode(checksums))
            shutil.rmtree(folder, ignore_errors=True)
            staging.rename(folder)
    return folder


def has_damaged_weights(folder: Path) -> bool:
    """Changed weights still load, and answer wrongly. Unknown for a folder made elsewhere."""
    return any(
        _checksum(folder / name) != value
        for name, value in _checksums(folder).items()
        if ".onnx" in name and (folder / name).exists()
    )


def remove_folder(folder: Path) -> None:
    if folder.exists():
        with _exclusive(folder) as staging:
            if folder.exists():
                folder.rename(staging)


@contextmanager
def _exclusive(folder: Path) -> Iterator[Path]:
    """Hold the folder's lock, and lend a path beside it that is cleared before and after."""
    staging = folder.with_name(f".{folder.name}.partial")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_name(f".{folder.name}.lock")):
            shutil.rmtree(staging, ignore_errors=True)
            try:
                yield staging
            finally:
                shutil.rmtree(staging, ignore_errors=True)
    except OSError as error:
        raise Unavailable(
            f"cannot write {folder}: {error.strerror or error}; free some space, "
            "or set model_dir to a folder that can be written",
            code="model_unavailable",
        ) from None


def _is_intact(folder: Path) -> bool:
    checksums = _checksums(folder).items()
    return bool(checksums) and all(_checksum(folder / name) == value for name, value in checksums)


def _checksums(folder: Path) -> dict[str, int]:
    try:
        return decode((folder / _CHECKSUMS).read_bytes(), dict[str, int])
    except (OSError, InvalidInput):
        return {}


def _checksum(path: Path) -> int | None:
    value = 0
    try:
        with path.open("rb") as file:
            while block := file.read(1 << 20):
                value = zlib.crc32(block, value)
    except OSError:
        return None
    return value
