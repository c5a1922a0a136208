"""The Redis of `up`: on loopback, with a password, and on disk before it answers."""

import asyncio
import secrets
import shutil
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

from redis.exceptions import ResponseError

from turnstream.cli.children import Child
from turnstream.contract.errors import Conflict, Unavailable
from turnstream.log import connection
from turnstream.log.running import write_private
from turnstream.network import listen

_REWRITE_SECONDS = 3600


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
async def private_redis(home: Path, lock: int) -> AsyncIterator[str]:
    """Yields its URL. The server holds `lock` too, so no second one can open its files."""
    server, folder = find_server(), home / "redis"
    folder.mkdir(exist_ok=True, mode=0o700)
    port, password = _address(folder / "url")
    url = f"redis://:{password}@127.0.0.1:{port}"
    write_private(folder / "url", url.encode())
    lines = ["bind 127.0.0.1", f"port {port}", f"requirepass {password}", 'save ""']
    lines += ["appendonly yes", "appendfsync always", "maxmemory-policy noeviction"]
    write_private(folder / "redis.conf", "\n".join(lines).encode())
    command = [server, str(folder / "redis.conf"), "--dir", str(folder), "--logfile", "redis.log"]
    child = Child("Redis", command, holding=[lock])
    rewriting = asyncio.create_task(_rewrite_regularly(url))
    try:
        while not await _tell(url, "PING"):
            if child.exits:
                raise Unavailable(f"{server} did not start; {folder / 'redis.log'} says why")
            await asyncio.sleep(0.05)
        yield url
    finally:
        rewriting.cancel()
        await child.stop()


def _address(note: Path) -> tuple[int, str]:
    """The same as last time if it can be, so that clients outlive a restart."""
    last = urlsplit(note.read_text() if note.exists() else "")
    try:
        listener = listen("127.0.0.1", last.port or 0, "redis_url")
    except Conflict:
        listener = listen("127.0.0.1", 0, "redis_url")
    with listener:
        return listener.getsockname()[1], last.password or secrets.token_hex(24)


async def _tell(url: str, command: str) -> bool:
    with suppress(*connection.OUTAGES, ResponseError):
        async with connection.open_node(url) as redis:
            await redis.execute_command(command)  # type: ignore[no-untyped-call]
            return True
    return False


async def _rewrite_regularly(url: str) -> None:
    """The append-only file keeps the text of finished events until it is rewritten."""
    await asyncio.sleep(60)
    while True:
        await _tell(url, "BGREWRITEAOF")
        await asyncio.sleep(_REWRITE_SECONDS)
