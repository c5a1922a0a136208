"""The Redis of `up`: on loopback, with a password, and on disk before it answers."""

import asyncio
import logging
import secrets
import shutil
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from time import monotonic
from urllib.parse import urlsplit

from redis.exceptions import ResponseError

from turnstream.admin.erasure.append_only import DUE, rewrite
from turnstream.cli.running.children import Child
from turnstream.contract.errors import Conflict, Unavailable
from turnstream.log import connection
from turnstream.log.keys import Keys
from turnstream.machine.network import listen
from turnstream.machine.private_disk import full_disk, redis_folder
from turnstream.machine.running import DEFAULT_NAMESPACE, write_private

logger = logging.getLogger(__name__)

_REWRITE_SECONDS = 3600
_STOP_SECONDS = 30
_FAILURES = (*connection.OUTAGES, ResponseError)


def find_server() -> str:
    # `make` puts a server from conda-forge beside the interpreter.
    for folder in (None, Path(sys.executable).parent):
        for name in ("redis-server", "valkey-server"):
            if server := shutil.which(name, path=folder):
                return server
    raise Unavailable(
        "there is no redis-server or valkey-server to start; install one (`apt install "
        "redis-server`, `brew install redis`), or set `redis_url`"
    )


@asynccontextmanager
async def private_redis(home: Path, lock: int, namespace: str | None = None) -> AsyncIterator[str]:
    """Yields its URL. The server holds `lock` too, so no second one can open its files."""
    server, folder = find_server(), redis_folder(home)
    try:
        url = _configure(folder)
    except OSError as error:
        raise Unavailable(f"cannot write in {folder}: {error.strerror}") from None
    command = [server, str(folder / "redis.conf"), "--dir", str(folder), "--logfile", "redis.log"]
    child = Child("Redis", command, holding=[lock])
    rewriting = asyncio.create_task(_keep_rewriting(home, url, namespace or DEFAULT_NAMESPACE))
    started = False
    try:
        while not await _answers(url):
            if child.exits:
                raise Unavailable(f"{server} did not start; {_why_it_failed(home, url)}")
            await asyncio.sleep(0.05)
        started = True
        yield url
    finally:
        rewriting.cancel()
        if started:
            await _rewrite_at_stop(home, url)
        await child.stop()


def _why_it_failed(home: Path, url: str) -> str:
    return full_disk(home, url) or f"{redis_folder(home) / 'redis.log'} says why"


def _configure(folder: Path) -> str:
    folder.mkdir(exist_ok=True, mode=0o700)
    port, password = _address(folder / "url")
    url = f"redis://:{password}@127.0.0.1:{port}"
    write_private(folder / "url", url.encode())
    lines = ["bind 127.0.0.1", f"port {port}", f"requirepass {password}", 'save ""']
    lines += ["appendonly yes", "appendfsync always", "maxmemory-policy noeviction"]
    # A stream keeps a deleted entry's bytes beside its neighbours, and a preamble would copy them.
    lines += ["aof-use-rdb-preamble no"]
    write_private(folder / "redis.conf", "\n".join(lines).encode())
    return url


def _address(note: Path) -> tuple[int, str]:
    """The same as last time if it can be, so that clients outlive a restart."""
    last = urlsplit(note.read_text() if note.exists() else "")
    try:
        listener = listen("127.0.0.1", last.port or 0, "redis_url")
    except Conflict:
        listener = listen("127.0.0.1", 0, "redis_url")
    with listener:
        return listener.getsockname()[1], last.password or secrets.token_hex(24)


async def _answers(url: str) -> bool:
    with suppress(*_FAILURES):
        async with connection.open_node(url) as redis:
            return bool(await redis.execute_command("PING"))  # type: ignore[no-untyped-call]
    return False


async def _keep_rewriting(home: Path, url: str, namespace: str) -> None:
    """The append-only file keeps the text of finished events until it is rewritten."""
    due, pause = monotonic() + 60, 1
    while True:
        await asyncio.sleep(pause)
        try:
            async with connection.open_node(url) as redis:
                if await redis.getdel(Keys(namespace).shared(DUE)):
                    due = 0
                if monotonic() < due:
                    continue
                failed = not await rewrite(redis)
        except _FAILURES:
            failed = True
        due, pause = (0, min(2 * pause, 60)) if failed else (monotonic() + _REWRITE_SECONDS, 1)
        if failed and (cause := full_disk(home, url)):
            logger.error("%s", cause)


async def _rewrite_at_stop(home: Path, url: str) -> None:
    with suppress(*_FAILURES):
        async with asyncio.timeout(_STOP_SECONDS), connection.open_node(url) as redis:
            for _ in range(3):
                with suppress(ResponseError):
                    if await rewrite(redis):
                        return
                await asyncio.sleep(0.3)
    cause = _why_it_failed(home, url)
    logger.warning("the append-only file keeps recent text until the next `up`; %s", cause)
