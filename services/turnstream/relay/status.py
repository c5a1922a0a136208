"""How each receiver is doing, read from Redis alone, so that it shows when no relay runs."""

from msgspec.structs import replace

from turnstream.contract.log import Status
from turnstream.contract.relay import RELAY, ReceiverStatus
from turnstream.log import Log
from turnstream.relay.receivers import group_of, receiver_names
from turnstream.settings import Settings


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
    lags = await log.feed.lags(list(map(group_of, problems)))
    return list(map(ReceiverStatus, problems, lags, problems.values()))
