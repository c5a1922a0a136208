"""Opening Redis, single or Cluster, and telling its outages from other errors."""

import asyncio
import ssl
from collections.abc import Awaitable
from typing import Any
from urllib.parse import urlsplit

from redis import exceptions
from redis.asyncio import ConnectionPool, Redis, RedisCluster
from redis.asyncio.connection import parse_url
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from turnstream.contract.errors import InvalidInput, Unavailable

OUTAGES = (
    OSError,
    exceptions.ConnectionError,
    exceptions.TimeoutError,
    exceptions.OutOfMemoryError,
    exceptions.ReadOnlyError,
    exceptions.NoPermissionError,
    exceptions.AskError,
    exceptions.TryAgainError,
    exceptions.ClusterError,
    exceptions.RedisClusterException,
)
_OUTAGE_REPLIES = ("BUSY ", "MISCONF", "NOREPLICAS", "UNBLOCKED", "PAUSED", "OOM", "ACL failure")
_SLOT_MOVED_UNDER_SCRIPT = "Script attempted to access a non local key"
_SILENT_NODE_SECONDS = 4


def connection_options(url: str) -> dict[str, Any]:
    """No silent retry, which could store an event twice; callers set their own time limits."""
    return {
        "protocol": 2,
        "retry": Retry(NoBackoff(), 0),
        "socket_timeout": None,
        "socket_connect_timeout": 3,
        "max_connections": 10_000,
        **({} if url.startswith("unix:") else {"socket_keepalive": True}),
    }


def open_node(url: str, **address: Any) -> Redis:
    """One server. `address` points the URL's credentials at another node of its cluster."""
    try:
        pool = ConnectionPool(**{**parse_url(url), **connection_options(url), **address})
        # Only this shows a misspelt option; it opens no socket.
        pool.make_connection()  # type: ignore[no-untyped-call]
    except (ValueError, TypeError, exceptions.RedisError) as error:
        raise InvalidInput(f"`redis_url` is not valid: {error}", code="invalid_setting") from None
    return Redis.from_pool(pool)


def open_cluster(url: str) -> RedisCluster:
    # Only a timeout of its own, sooner than its callers', makes redis-py look for a new master.
    options = {**connection_options(url), "socket_timeout": _SILENT_NODE_SECONDS}
    return RedisCluster.from_url(url, require_full_coverage=False, **options)


async def cancellable(reply: Awaitable[Any]) -> Any:
    """With a socket timeout redis-py sends through `wait_for`, which before Python 3.12 can swallow
    a cancellation. A loop would then run on for ever, and whoever waits for its end with it.
    """
    task: Any = asyncio.current_task()
    cancellations = task.cancelling()
    try:
        return await reply
    finally:
        if task.cancelling() > cancellations:
            raise asyncio.CancelledError


def address_of(node: Redis) -> str:
    options = node.connection_pool.connection_kwargs
    return options.get("path") or f"{options.get('host', 'localhost')}:{options.get('port', 6379)}"


def is_outage(error: BaseException) -> bool:
    return isinstance(error, OUTAGES) or (
        isinstance(error, exceptions.ResponseError)
        and str(error).startswith((*_OUTAGE_REPLIES, _SLOT_MOVED_UNDER_SCRIPT))
    )


def is_demotion(error: BaseException) -> bool:
    """Whether a replica has answered."""
    return isinstance(error, exceptions.ReadOnlyError | exceptions.MasterDownError)


def describe_outage(error: BaseException, url: str) -> Unavailable:
    parts = urlsplit(url)
    where = f"Redis at {parts.netloc.rpartition('@')[2] or parts.path}"
    if isinstance(error, exceptions.OutOfMemoryError) or str(error).startswith("OOM"):
        advice = "let the workers drain it, erase sessions, or raise its maxmemory"
        return Unavailable(f"{where} is out of memory; {advice}", code="out_of_memory")
    if "MISCONF" in str(error):
        state = "is full" if "No space left" in str(error) else "may be full"
        advice = "free some space there, and see its log"
        return Unavailable(f"{where} cannot save, as its disk {state}; {advice}", code="disk_full")
    if isinstance(error, exceptions.AuthenticationError):
        return Unavailable(f"{where} refused the password; check `redis_url`")
    if isinstance(error, exceptions.NoPermissionError):
        return Unavailable(f"{where} denies a needed permission; run `turnstream doctor`")
    if isinstance(error, exceptions.ClusterError | exceptions.AskError | exceptions.TryAgainError):
        return Unavailable(f"the cluster of {where} is moving a slot or failing over; try again")
    if isinstance(error, exceptions.ResponseError):
        return Unavailable(f"{where} cannot serve now ({error}); try again")
    if isinstance(error, TimeoutError | exceptions.TimeoutError):
        return Unavailable(f"{where} did not answer in time; check that it is running")
    cause = error.__context__
    if parts.scheme == "rediss" and isinstance(cause, ssl.SSLError | FileNotFoundError):
        advice = "check `ssl_ca_certs`, `ssl_certfile` and `ssl_keyfile` in `redis_url`"
        return Unavailable(f"TLS to {where} failed ({cause.strerror}); {advice}")
    return Unavailable(f"cannot reach {where}; start it or `turnstream up`, or check `redis_url`")
