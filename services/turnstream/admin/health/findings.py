"""What one server's INFO says about its fitness. A managed Redis may leave out any line."""

from collections.abc import Iterator
from typing import Any, Literal

from msgspec import Struct

from turnstream.settings import Settings

Level = Literal["ok", "warning", "problem"]
Info = dict[str, Any]

MEMORY_ADVICE = "raise maxmemory, erase sessions or set `retention_days`"
_NEARLY_FULL = 0.9
_LAST_WRITES = {
    "aof_last_write_status": "write its append-only file",
    "rdb_last_bgsave_status": "save its snapshot",
    "aof_last_bgrewrite_status": "rewrite its append-only file",
}


class Finding(Struct, frozen=True):
    check: str
    level: Level
    message: str
    node: str | None = None
    """Which one, on Redis Cluster."""


def judge(info: Info, address: str, settings: Settings) -> Iterator[Finding]:
    valkey = info.get("valkey_version")
    server = f"Valkey {valkey}" if valkey else f"Redis {info['redis_version']}"
    managed = bool(info.get("managed")) or str(info.get("os")).startswith("Amazon")
    yield Finding("redis", "ok", f"{server} at {address}{', managed' if managed else ''}")
    yield Finding("eviction", *_eviction(info, managed))
    yield Finding("persistence", *_persistence(info, managed))
    if info.get("aof_enabled") and info.get("aof-use-rdb-preamble") == "yes":
        message = "a rewrite can copy erased text that lay beside a waiting event or a dead letter"
        yield Finding("erasure", "warning", f"{message}; set `aof-use-rdb-preamble no`")
    yield Finding("memory", *_memory(info))
    yield Finding("replication", *_replication(info, settings.wait_replicas))


def _eviction(info: Info, managed: bool) -> tuple[Level, str]:
    if (policy := info.get("maxmemory_policy")) == "noeviction":
        return "ok", "no key is ever evicted"
    if policy is None:
        return "warning", "Redis does not say; check with your provider that eviction is off"
    return "problem", (
        f"maxmemory-policy is {policy}, so a full Redis evicts parts of the log; "
        f"set it to noeviction{' in the console of your provider' if managed else ''}"
    )


def _persistence(info: Info, managed: bool) -> tuple[Level, str]:
    for status, what in _LAST_WRITES.items():
        if info.get(status, "ok") != "ok":
            return (
                "problem",
                f"Redis cannot {what}, as when its disk is full; free some space",
            )
    if not info.get("aof_enabled"):
        if not managed and "aof_enabled" in info:
            return "problem", (
                "Redis does not persist each write, so a restart loses accepted events; "
                "set `appendonly yes`"
            )
        if info.get("connected_slaves") or info.get("role") == "slave":
            return "ok", "left to the provider, which keeps a replica"
        return "warning", "left to the provider; check that it keeps a replica or a copy on disk"
    match info.get("appendfsync"):
        case "always":
            return "ok", "append-only, and on disk before each reply"
        case "everysec":
            return "ok", "append-only; a power cut can lose about the last second"
        case "no":
            return "warning", "appendfsync is `no`, so a power cut can lose much; set `everysec`"
    return "ok", "append-only"


def _memory(info: Info) -> tuple[Level, str]:
    used, limit = info.get("used_memory", 0), info.get("maxmemory")
    if not limit:
        why = "with no maxmemory" if limit == 0 else "of a limit that Redis does not report"
        return "ok", f"{used / 1e6:,.0f} MB used, {why}"
    usage = f"{used / 1e6:,.0f} MB of {limit / 1e6:,.0f} MB used"
    if used >= limit:
        return "problem", f"{usage}, so new events are refused; {MEMORY_ADVICE}"
    if used > _NEARLY_FULL * limit:
        return "warning", f"{usage}; {MEMORY_ADVICE}"
    return "ok", usage


def _replication(info: Info, wanted: int) -> tuple[Level, str]:
    cluster = info.get("cluster_enabled")
    if info.get("role", "master") != "master":
        if not cluster:
            return "problem", "this is a read-only replica; point `redis_url` at its master"
        if info.get("master_link_status") != "up":
            return "warning", "a replica that has lost its master; see its log"
        return "ok", "a replica"
    replicas = info.get("connected_slaves", 0)
    if replicas < wanted:
        return "problem", (
            f"`wait_replicas` is {wanted} but this master has {replicas}, so every publish fails; "
            "add a replica or lower the setting"
        )
    if cluster and not replicas:
        return "warning", "a master with no replica to take over from it; add one"
    return "ok", f"a master with {replicas} replica{'' if replicas == 1 else 's'}"
