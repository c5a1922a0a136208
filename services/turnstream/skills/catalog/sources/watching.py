"""Syncing again when a source changes.

Sizes and times are polled. The system's notifications miss what is common among skills: folders
that are linked in, replaced whole or not there yet, and container and network mounts.
"""

import asyncio
import logging
import os
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import suppress
from pathlib import Path

from turnstream.contract.catalog import SyncReport
from turnstream.contract.errors import TurnstreamError, Unavailable
from turnstream.skills.catalog.sources.folders import is_passed_over

logger = logging.getLogger(__name__)

_POLL_SECONDS = 0.3
# A large tree is polled less often, so that watching takes this share of a core at most.
_DUTY = 0.03
_RETRY_SECONDS = 60.0


async def follow(
    paths: Sequence[Path], sync: Callable[[list[Path]], Awaitable[SyncReport]]
) -> AsyncIterator[SyncReport]:
    # Always taken before the sync, so that a change during it brings another.
    known, pause = await asyncio.to_thread(_survey, paths)
    report = await sync(list(paths))
    yield report
    tried = dict.fromkeys(paths, time.monotonic())
    while True:
        await asyncio.sleep(pause)
        found, pause = await asyncio.to_thread(_survey, paths)
        for path in paths:
            retry = time.monotonic() - tried[path] > _RETRY_SECONDS and _server_failed(path, report)
            if found[path] == known[path] and not retry:
                continue
            try:
                latest = await sync([path])
            except Unavailable:
                break
            except TurnstreamError as error:
                logger.warning("%s was not synced: %s", path, error.message)
                latest = report
            known[path], tried[path] = found[path], time.monotonic()
            if latest.added or latest.changed or latest.removed or latest.skipped != report.skipped:
                yield (report := latest)


def _server_failed(path: Path, report: SyncReport) -> bool:
    return any(f"{path.name}#" in s.origin for s in report.skipped if s.kind == "unreadable")


def _survey(paths: Sequence[Path]) -> tuple[dict[Path, int], float]:
    """A fingerprint of each path, and how long to pause before the next survey."""
    started = time.thread_time()
    found = {path: _fingerprint(path.expanduser()) for path in paths}
    return found, max(_POLL_SECONDS, (time.thread_time() - started) / _DUTY)


def _fingerprint(root: Path) -> int:
    # A link to a folder above the root is never followed.
    seen = {os.path.realpath(folder) for folder in Path(os.path.realpath(root)).parents}
    marks = {_mark(str(root))}
    for folder, folders, files in os.walk(root, followlinks=True):
        real = os.path.realpath(folder)
        if real in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not is_passed_over(name))
        names = (name for name in (*folders, *files) if not is_passed_over(name))
        marks.update(_mark(f"{folder}{os.sep}{name}") for name in names)
    return hash(frozenset(marks))


def _mark(path: str) -> tuple[object, ...]:
    with suppress(OSError):
        found = os.stat(path)  # noqa: PTH116 (a Path for each file would double the cost)
        return path, found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns
    return (path,)
