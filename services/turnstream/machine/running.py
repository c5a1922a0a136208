"""The notes that `turnstream up` leaves, so that other processes can find it or start it again."""

import fcntl
import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import TextIO
from urllib.parse import urlsplit

from msgspec import Struct

from turnstream.contract.codec import decode, encode
from turnstream.contract.errors import InvalidInput, Unavailable
from turnstream.contract.log import VERSION
from turnstream.machine.network import is_loopback
from turnstream.settings import CONFIG_VARIABLE, PREFIX, Settings, parse_setting

DEFAULT_NAMESPACE = "ts"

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
    """A note that a crash left does not count: anything may have taken its ports since."""
    with suppress(FileNotFoundError):
        if is_up(home):
            return decode(_note(home).read_bytes(), Running)
    return None


def running_at(home: Path, url: str) -> Running | None:
    """The running `up`, if `url` names its gateway.

    `localhost` counts, but call the note's own address: another account may listen on ::1.
    """
    if (running := find_running(home)) is None:
        return None
    asked, own = urlsplit(url), urlsplit(running.gateway_url)
    names = [own.hostname, *["localhost"] * is_loopback(own.hostname or "")]
    same_place = (asked.scheme, asked.port or 80, asked.path.strip("/")) == ("http", own.port, "")
    return running if same_place and asked.hostname in names else None


def kept_token(home: Path) -> str:
    """Made at the first `up` and then kept, so that whoever was given it stays signed in."""
    file = home / "token"
    token = file.read_text().strip() if file.exists() else ""
    token = parse_setting("token", token or secrets.token_hex(24), str(file))
    write_private(file, f"{token}\n".encode())
    return str(token)


def announce(home: Path, running: Running) -> None:
    write_private(_note(home), encode(running))


def withdraw(home: Path) -> None:
    _note(home).unlink(missing_ok=True)


def lock_file(home: Path) -> Path:
    """`up` keeps it locked, and writes its process id there."""
    return home / "up.lock"


def open_private(path: Path) -> TextIO:
    """To append to a file of the home, which only its owner can then open."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        path.touch(0o600)
        path.chmod(0o600)
        return path.open("a")
    except OSError as error:
        raise InvalidInput(
            f"cannot use {path.parent}: {error.strerror}; pass another --home"
        ) from None


def is_up(home: Path) -> bool:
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
    launch = Launch(str(Path.cwd()), variables, skills, intents, url)
    write_private(home / "last-up.json", encode(launch))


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


def write_private(path: Path, content: bytes) -> None:
    """Whole or not at all, and readable by its owner alone, whatever was there before."""
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    number, draft = tempfile.mkstemp(prefix=f".{path.name}.", dir=path.parent)
    try:
        with os.fdopen(number, "wb") as file:
            file.write(content)
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)


def locate_redis(settings: Settings) -> tuple[str, str]:
    """The URL and the namespace: each the configured one, else that of the running `up`."""
    if settings.redis_url:
        return settings.redis_url, settings.namespace or DEFAULT_NAMESPACE
    if running := find_running(settings.home):
        return running.redis_url, settings.namespace or running.namespace
    if is_up(settings.home):
        raise Unavailable("turnstream is starting; try again in a few seconds")
    raise Unavailable("no Redis to talk to: start `turnstream up`, or set `redis_url`")
