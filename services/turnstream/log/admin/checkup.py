"""Whether a Redis is fit to hold the log. It only reads, and needs no working `Store`."""

import asyncio
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Literal
from urllib.parse import urlsplit

from msgspec import Struct
from redis.exceptions import NoPermissionError, RedisError, ResponseError

from turnstream.contract.errors import TurnstreamError
from turnstream.log import connection
from turnstream.log.admin.permissions import missing_rules
from turnstream.log.keys import Keys
from turnstream.log.running import locate_redis
from turnstream.log.store import CALL_SECONDS, require_recent
from turnstream.settings import Settings

Level = Literal["ok", "warning", "problem"]

_NEARLY_FULL = 0.9


class Finding(Struct, frozen=True):
    check: str
    level: Level
    message: str
    node: str | None = None
    """Which one, on Redis Cluster."""


async def check_redis(settings: Settings) -> list[Finding]:
    """On Redis Cluster, replicas too: each node has its own configuration and its own users."""
    try:
        url, namespace = locate_redis(settings)
        findings, members = await _check_node(settings, url, namespace)
    except TurnstreamError as error:
        return [Finding("redis", "problem", error.message)]
    if members:
        findings = []
    for host, port in members:
        try:
            found, _ = await _check_node(settings, url, namespace, host=host, port=port)
        except TurnstreamError as error:
            found = [Finding("redis", "problem", error.message)]
        findings += [Finding(f.check, f.level, f.message, f"{host}:{port}") for f in found]
    return findings


async def _check_node(
    settings: Settings, url: str, namespace: str, **address: Any
) -> tuple[list[Finding], list[tuple[str, int]]]:
    node: Any = connection.open_node(url, **address)

    async def check() -> tuple[list[Finding], list[tuple[str, int]]]:
        try:
            info = await node.info()
        except NoPermissionError:
            return [_permissions(["+info"])], []
        require_recent(info)
        cluster = bool(info.get("cluster_enabled"))
        missing = await missing_rules(node, Keys(namespace), cluster=cluster)
        # Hosted services often rename or deny CONFIG, and nothing else needs it.
        with suppress(ResponseError):
            info |= await node.config_get("appendfsync")
        members = await _members(node) if cluster and not missing else []
        findings = [*_judge(info, connection.address_of(node), settings), _permissions(missing)]
        return findings, members

    try:
        return await asyncio.wait_for(check(), CALL_SECONDS)
    except (OSError, RedisError) as error:
        named = f"{urlsplit(url).scheme}://{connection.address_of(node)}"
        raise connection.describe_outage(error, named) from None
    finally:
        await node.aclose()


async def _members(node: Any) -> list[tuple[str, int]]:
    ranges = await node.execute_command("CLUSTER", "SLOTS")
    own_host = node.connection_pool.connection_kwargs["host"]
    members = (member for slots in ranges for member in slots[2:])
    return sorted({((host or b"").decode() or own_host, port) for host, port, *_ in members})


def _permissions(missing: list[str]) -> Finding:
    if not missing:
        return Finding("permissions", "ok", "every needed command is allowed")
    advice = f"add `{' '.join(missing)}` to this user's ACL (docs/deployment.md has the whole rule)"
    return Finding("permissions", "problem", f"Redis denies a needed permission; {advice}")


def _judge(info: dict[str, Any], address: str, settings: Settings) -> Iterator[Finding]:
    valkey = info.get("valkey_version")
    server = f"Valkey {valkey}" if valkey else f"Redis {info['redis_version']}"
    yield Finding("redis", "ok", f"{server} at {address}")
    yield Finding("eviction", *_eviction(info))
    yield Finding("persistence", *_persistence(info))
    yield Finding("memory", *_memory(info))
    yield Finding("replication", *_replication(info, settings.wait_replicas))


def _eviction(info: dict[str, Any]) -> tuple[Level, str]:
    if (policy := info["maxmemory_policy"]) == "noeviction":
        return "ok", "no key is ever evicted"
    return "problem", (
        f"maxmemory-policy is {policy}, so a full Redis evicts parts of the log; "
        "set it to noeviction"
    )


def _persistence(info: dict[str, Any]) -> tuple[Level, str]:
    if not info["aof_enabled"]:
        return "problem", (
            "Redis does not persist each write, so a restart loses accepted events; "
            "set `appendonly yes`"
        )
    if info["aof_last_write_status"] != "ok":
        return "problem", "Redis cannot write its append-only file; free some space on its disk"
    match info.get("appendfsync"):
        case "always":
            return "ok", "append-only, and on disk before each reply"
        case "everysec":
            return "ok", "append-only; a power cut can lose about the last second"
        case "no":
            return "warning", "appendfsync is `no`, so a power cut can lose much; set `everysec`"
    return "ok", "append-only"


def _memory(info: dict[str, Any]) -> tuple[Level, str]:
    used, limit = info["used_memory"], info["maxmemory"]
    if not limit:
        return "ok", f"{used / 1e6:,.0f} MB used, with no maxmemory"
    usage = f"{used / 1e6:,.0f} MB of {limit / 1e6:,.0f} MB used"
    advice = "raise maxmemory, erase sessions or set `session_idle_days`"
    if used >= limit:
        return "problem", f"{usage}, so new events are refused; {advice}"
    return ("warning", f"{usage}; {advice}") if used > _NEARLY_FULL * limit else ("ok", usage)


def _replication(info: dict[str, Any], wanted: int) -> tuple[Level, str]:
    cluster = info.get("cluster_enabled")
    if info["role"] != "master":
        if not cluster:
            return "problem", "this is a read-only replica; point `redis_url` at its master"
        if info["master_link_status"] != "up":
            return "warning", "a replica that has lost its master; see its log"
        return "ok", "a replica"
    replicas = info["connected_slaves"]
    if replicas < wanted:
        return "problem", (
            f"`wait_replicas` is {wanted} but this master has {replicas}, so every publish fails; "
            "add a replica or lower the setting"
        )
    if cluster and not replicas:
        return "warning", "a master with no replica to take over from it; add one"
    return "ok", f"a master with {replicas} replica{'' if replicas == 1 else 's'}"
