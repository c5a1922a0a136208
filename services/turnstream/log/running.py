"""The note that `turnstream up` leaves, so that other processes find it without flags."""

import os
from pathlib import Path

from msgspec import Struct

from turnstream.contract.codec import decode, encode
from turnstream.contract.errors import Unavailable
from turnstream.contract.log import VERSION
from turnstream.settings import Settings


class Running(Struct, frozen=True):
    redis_url: str
    gateway_url: str
    namespace: str
    v: int = VERSION


def _note(home: Path) -> Path:
    return home / "up.json"


def find_running(home: Path) -> Running | None:
    try:
        return decode(_note(home).read_bytes(), Running)
    except FileNotFoundError:
        return None


def announce(home: Path, running: Running) -> None:
    draft = _note(home).with_suffix(".draft")
    write_private(draft, encode(running))
    draft.replace(_note(home))


def withdraw(home: Path) -> None:
    _note(home).unlink(missing_ok=True)


def write_private(path: Path, content: bytes) -> None:
    """For files that hold a password."""
    with open(path, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(content)


def locate_redis(settings: Settings) -> tuple[str, str]:
    """The URL and the namespace: the configured ones, else those of the running `up`."""
    if settings.redis_url:
        return settings.redis_url, settings.namespace
    if running := find_running(settings.home):
        return running.redis_url, running.namespace
    raise Unavailable("no Redis to talk to: start `turnstream up`, or set `redis_url`")
