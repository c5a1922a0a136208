"""The folder of the Redis that `up` runs. On a full disk it exits, and cannot say why itself."""

import shutil
from contextlib import suppress
from pathlib import Path

_FULL_BYTES = 20_000_000


def redis_folder(home: Path) -> Path:
    return home / "redis"


def full_disk(home: Path, url: str) -> str | None:
    """What to tell the user, if `url` is that Redis and its disk is full."""
    folder = redis_folder(home)
    with suppress(OSError):
        free = shutil.disk_usage(folder).free
        if free < _FULL_BYTES and (folder / "url").read_text() == url:
            return f"the disk of {folder} is full ({free / 1e6:,.0f} MB free); free some space"
    return None
