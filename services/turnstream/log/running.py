"""The notes that `turnstream up` leaves, so that other processes can find it or start it again."""

import fcntl
import os
from pathlib import Path

from msgspec import Struct

from turnstream.contract.codec import decode, encode
from turnstream.contract.errors import Unavailable
from turnstream.contract.log import VERSION
from turnstream.settings import CONFIG_VARIABLE, PREFIX, Settings

# What decides where `up` finds its settings, its models and a Redis server, and where it reports.
_REMEMBERED_PREFIXES = (PREFIX, "OTEL_", "HF_", "XDG_")
_REMEMBERED_NAMES = ("PATH", "HOME", "PYTHONPATH")


class Running(Struct, frozen=True):
    redis_url: str
    gateway_url: str
    namespace: str
    v: int = VERSION
    token: str | None = None


class Launch(Struct, frozen=True):
    """How `up` was last started. Unlike `Running`, it outlives the process."""

    folder: str
    variables: dict[str, str]
    skills: tuple[str, ...] = ()
    intents: str | None = None
    gateway_url: str | None = None


def _note(home: Path) -> Path:
    return home / "up.json"


def find_running(home: Path) -> Running | None:
    try:
        return decode(_note(home).read_bytes(), Running)
    except FileNotFoundError:
        return None


def announce(home: Path, running: Running) -> None:
    _replace(_note(home), running)


def withdraw(home: Path) -> None:
    _note(home).unlink(missing_ok=True)


def lock_file(home: Path) -> Path:
    """`up` keeps it locked, and writes its process id there."""
    return home / "up.lock"


def is_up(home: Path) -> bool:
    """Ask the lock, since a crash or a reboot leaves the note behind."""
    try:
        with lock_file(home).open() as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def find_launch(home: Path) -> Launch | None:
    try:
        return decode((home / "last-up.json").read_bytes(), Launch)
    except FileNotFoundError:
        return None


def remember_launch(
    home: Path, skills: tuple[str, ...] = (), intents: str | None = None, url: str | None = None
) -> None:
    """Saves this process's folder and settings, with `up`'s own options."""
    variables = {
        name: value
        for name, value in os.environ.items()
        if name.startswith(_REMEMBERED_PREFIXES) or name in _REMEMBERED_NAMES
    }
    config = Path(variables.get(CONFIG_VARIABLE) or "turnstream.toml").absolute()
    variables[CONFIG_VARIABLE] = str(config) if config.exists() else os.devnull
    variables[f"{PREFIX}HOME"] = str(home.absolute())
    home.mkdir(parents=True, exist_ok=True, mode=0o700)
    _replace(home / "last-up.json", Launch(str(Path.cwd()), variables, skills, intents, url))


def variables_of(launch: Launch | None) -> dict[str, str]:
    """What to add to the environment to get that launch's settings. Settings given now win."""
    saved = {CONFIG_VARIABLE: os.devnull, **(launch.variables if launch else {})}
    if not Path(saved[CONFIG_VARIABLE]).exists():
        saved[CONFIG_VARIABLE] = os.devnull
    return {
        name: value
        for name, value in saved.items()
        if not (name.startswith(PREFIX) and os.environ.get(name))
    }


def _replace(note: Path, content: Struct) -> None:
    draft = note.with_suffix(".draft")
    write_private(draft, encode(content))
    draft.replace(note)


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
    if is_up(settings.home):
        raise Unavailable("turnstream is starting; try again in a few seconds")
    raise Unavailable("no Redis to talk to: start `turnstream up`, or set `redis_url`")
