"""How each receiver is doing, read from Redis alone, so that it shows when no relay runs."""

import asyncio
from importlib.resources import files

from msgspec.structs import replace

from turnstream.contract.log import Status
from turnstream.contract.relay import RELAY, ReceiverStatus
from turnstream.log import Log
from turnstream.log.script import Script
from turnstream.relay.receivers import group_of, receiver_names
from turnstream.settings import Settings

_BEHIND = Script((files("turnstream.relay") / "behind.lua").read_text("utf-8"))


async def with_receivers(status: Status, log: Log, settings: Settings) -> Status:
    """A receiver that fails is a warning: the pipeline stays ready."""
    receivers = await read_receivers(log, settings)
    failing = [f"the receiver {each.name}: {each.problem}" for each in receivers if each.problem]
    return replace(status, receivers=receivers, warnings=[*status.warnings, *failing])


async def read_receivers(log: Log, settings: Settings) -> list[ReceiverStatus]:
    """Those that a running relay delivers to, and those that these settings name."""
    problems: dict[str, str | None] = {}
    for replica in await log.leases.replicas(RELAY):
        for name, problem in replica.health.details.get("receivers", {}).items():
            problems[name] = problems.get(name) or problem
    for name in receiver_names(settings):
        problems.setdefault(name, "no relay delivers to it; start `turnstream worker relay`")
    if not problems:
        return []
    groups = list(map(group_of, problems))
    by_partition = await asyncio.gather(
        *(log.store.run(_BEHIND, [keys.feed], *groups) for keys in log.store.partitions)
    )
    ages = map(max, zip(*by_partition, strict=True))
    return [
        ReceiverStatus(name, age / 1000, problem)
        for (name, problem), age in zip(problems.items(), ages, strict=True)
    ]
