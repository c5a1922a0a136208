"""Whether a Redis is fit to hold the log. It only reads, and needs no working `Store`."""

import asyncio
from typing import Any
from urllib.parse import urlsplit

from redis.exceptions import NoPermissionError, RedisError, ResponseError

from turnstream.admin.health.findings import Finding, judge
from turnstream.admin.health.permissions import RELAY_RULES, missing_rules
from turnstream.contract.errors import TurnstreamError
from turnstream.log import connection
from turnstream.log.keys import Keys
from turnstream.log.store import CALL_SECONDS, require_recent
from turnstream.machine.private_disk import full_disk
from turnstream.machine.running import locate_redis
from turnstream.settings import Settings


async def check_redis(settings: Settings) -> list[Finding]:
    """On Redis Cluster, replicas too: each node has its own configuration and its own users."""
    try:
        url, namespace = locate_redis(settings)
        if cause := full_disk(settings.home, url):
            return [Finding("disk", "problem", cause)]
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
        info |= await _configuration(node)
        members = await _members(node) if cluster and set(missing) <= RELAY_RULES else []
        findings = [*judge(info, connection.address_of(node), settings), _permissions(missing)]
        return findings, members

    try:
        return await asyncio.wait_for(check(), CALL_SECONDS)
    except (OSError, RedisError) as error:
        named = f"{urlsplit(url).scheme}://{connection.address_of(node)}"
        raise connection.describe_outage(error, named) from None
    finally:
        await node.aclose()


async def _configuration(node: Any) -> dict[str, Any]:
    """A managed Redis hides CONFIG, or these settings in it. Nothing else needs the command."""
    try:
        found = await node.config_get("appendfsync", "aof-use-rdb-preamble")
    except NoPermissionError:
        return {}
    except ResponseError:
        return {"managed": True}
    return {**found, "managed": "appendfsync" not in found}


async def _members(node: Any) -> list[tuple[str, int]]:
    ranges = await node.execute_command("CLUSTER", "SLOTS")
    own_host = node.connection_pool.connection_kwargs["host"]
    members = (member for slots in ranges for member in slots[2:])
    return sorted({((host or b"").decode() or own_host, port) for host, port, *_ in members})


def _permissions(missing: list[str]) -> Finding:
    if not missing:
        return Finding("permissions", "ok", "every needed command is allowed")
    advice = f"add `{' '.join(missing)}` to this user's ACL (docs/deployment.md has the whole rule)"
    if set(missing) <= RELAY_RULES:
        return Finding("permissions", "warning", f"the relay cannot run as this user; {advice}")
    return Finding("permissions", "problem", f"Redis denies a needed permission; {advice}")
