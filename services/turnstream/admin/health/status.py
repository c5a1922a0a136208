"""How the pipeline is doing, read from Redis alone, so that it shows when every worker is dead."""

import asyncio
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from turnstream.contract.errors import Unavailable
from turnstream.contract.log import VERSION, Replica, Status
from turnstream.contract.relay import RELAY, ReceiverStatus
from turnstream.log import Log
from turnstream.log.inboxes import every_inbox
from turnstream.log.keys import PartitionKeys
from turnstream.log.script import MoreKeys, script
from turnstream.relay.receivers import group_of, receiver_names


@script
def _measure_partition(*, keys: MoreKeys) -> list[list[int]]:
    """`keys` are inboxes, each followed by its dead letters.

    Returns, for each: its length, the age in ms of its oldest event, that event's version if it
    has had to wait, and its dead letters.
    """


@script
def _accepts_writes(*, keys: MoreKeys) -> None: ...


class _Reason(NamedTuple):
    text: str
    passing: bool = True
    """It ends by itself."""


async def read_status(log: Log) -> Status:
    versions, expecting = await log.shared.versions(), await log.leases.expecting_workers()
    status = Status(True, {}, {}, {}, len(log.store.partitions), {}, [], [])
    await _measure(log, status)
    reasons = [_Reason(refusal, passing=False) for refusal in await _refusals(log)]
    for spec in log.specs:
        replicas = await log.leases.replicas(spec.name)
        unowned = status.partitions - sum(len(replica.partitions) for replica in replicas)
        status.unowned[spec.name] = unowned
        status.pressure[spec.inbox] = sum(replica.hurried for replica in replicas)
        status.replicas.extend(replicas)
        if replicas:
            reasons += _reasons(spec.name, replicas, unowned, versions)
        elif expecting:
            reasons.append(_Reason(f"the {spec.name} worker is starting"))
        else:
            advice = f"start `turnstream worker {spec.name}`"
            reasons.append(_Reason(f"no {spec.name} worker is running; {advice}", passing=False))
    status.replicas.extend(relays := await log.leases.replicas(RELAY))
    # A receiver that fails is a warning: the pipeline stays ready.
    for receiver in await _receivers(log, relays):
        status.receivers.append(receiver)
        if receiver.problem:
            status.warnings.append(f"the receiver {receiver.name}: {receiver.problem}")
    return replace(
        status,
        ready=not reasons,
        waiting_for=[reason.text for reason in reasons],
        starting=bool(reasons) and all(reason.passing for reason in reasons),
    )


async def _measure(log: Log, status: Status) -> None:
    inboxes = await every_inbox(log.store, log.specs)

    async def measure(keys: PartitionKeys) -> list[list[int]]:
        names = [key for inbox in inboxes for key in (keys.inbox(inbox), keys.dead(inbox))]
        return await log.store.eval(_measure_partition(keys=names))

    by_partition = await asyncio.gather(*map(measure, log.store.partitions))
    for inbox, measures in zip(inboxes, zip(*by_partition, strict=True), strict=True):
        lengths, ages, versions, dead = zip(*measures, strict=True)
        status.backlog[inbox] = sum(lengths)
        status.oldest_seconds[inbox] = max(ages) / 1000
        status.dead_letters[inbox] = sum(dead)
        if max(versions) > VERSION:
            status.warnings.append(
                f"a session waits behind an event of version {max(versions)} in the {inbox} inbox; "
                "upgrade its workers, or erase that session"
            )


async def _receivers(log: Log, relays: list[Replica]) -> list[ReceiverStatus]:
    """Those that a running relay delivers to, and those that these settings name."""
    problems: dict[str, str | None] = {}
    for replica in relays:
        for name, problem in replica.health.details.get("receivers", {}).items():
            problems[name] = problems.get(name) or problem
    for name in receiver_names(log.settings):
        problems.setdefault(name, "no relay delivers to it; start `turnstream worker relay`")
    if not problems:
        return []
    lags = await log.feed.lags(list(map(group_of, problems)))
    return list(map(ReceiverStatus, problems, lags, problems.values()))


async def _refusals(log: Log) -> list[str]:
    """Why Redis would not take a new event now, as when its memory or its disk is full."""
    probed = log.store.partitions if log.store.is_cluster else log.store.partitions[:1]
    try:
        for keys in probed:
            await log.store.eval(_accepts_writes(keys=[keys.sessions]))
    except Unavailable as refusal:
        return [refusal.message]
    return []


def _reasons(
    service: str, replicas: list[Replica], unowned: int, versions: dict[str, str]
) -> Iterator[_Reason]:
    if unowned and all(replica.health.ready for replica in replicas):
        yield _Reason(f"{unowned} {service} partitions are changing hands")
    for replica in replicas:
        health, who = replica.health, f"{service} worker {replica.id}"
        if not health.ready and (unowned or replica.partitions):
            passing = health.loading or health.note in (None, "starting")
            yield _Reason(f"{who}: {health.note or 'not ready'}", passing)
        elif replica.partitions:
            for name, version in versions.items():
                if name.startswith(f"{service}/") and health.versions.get(name) != version:
                    yield _Reason(f"{who} is loading {name.partition('/')[2]}")
