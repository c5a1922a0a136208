"""Naming what is wrong with a deployment, and what to do about it."""

import sys
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from turnstream.admin.erasure.append_only import rewrite_due
from turnstream.admin.health.checkup import check_redis
from turnstream.admin.health.findings import Finding
from turnstream.admin.health.growth import days_left
from turnstream.cli.common import Json, console, counted, plain, print_json
from turnstream.cli.routing.intent import print_gates
from turnstream.client import Client
from turnstream.contract.errors import TurnstreamError
from turnstream.contract.intent import Gates
from turnstream.contract.log import Replica, Status
from turnstream.contract.models import ModelsState

_STALLED_SECONDS = 60
_REWRITE_DUE = (
    "erased text may still be in the append-only file; a worker rewrites it within two minutes, "
    "if the Redis user has `+bgrewriteaof` and the disk has room"
)
_STYLES = {"ok": "green", "warning": "yellow", "problem": "red"}


class Diagnosis(Struct, frozen=True):
    ok: bool
    findings: list[Finding]
    gates: Gates | None


async def doctor(*, json: Json = False) -> None:
    """Check Redis, the workers, the models and the intent gates. Exits with 1 on a problem."""
    async with Client() as client:
        diagnosis = await diagnose(client)
    (print_json if json else _print)(diagnosis)
    if not diagnosis.ok:
        sys.exit(1)


async def diagnose(client: Client) -> Diagnosis:
    findings, gates = await check_redis(client.settings), None
    if any(each.check == "permissions" and each.level != "problem" for each in findings):
        try:
            status = await client.status()
            store = client.log.store
            findings += await days_left(store)
            if await rewrite_due(store):
                findings.append(Finding("erasure", "warning", _REWRITE_DUE))
            findings += [*_workers(status), *_own_folds(status, client), *_inboxes(status)]
            findings += _models(await client.models())
            gates = await client.intent_gates()
        except TurnstreamError as error:
            findings.append(Finding("log", "problem", error.message))
    if gates and gates.workers:
        findings += [Finding("intent", "warning", warning) for warning in gates.warnings]
    return Diagnosis(all(finding.level != "problem" for finding in findings), findings, gates)


def _workers(status: Status) -> Iterator[Finding]:
    services = [replica.service for replica in status.replicas]
    if status.ready:
        counts = ", ".join(f"{services.count(name)} {name}" for name in status.unowned)
        yield Finding("workers", "ok", f"{counts}, serving all {status.partitions} partitions")
    for reason in status.waiting_for:
        yield Finding("workers", "problem", reason)
    for warning in status.warnings:
        yield Finding("workers", "warning", warning)
    for replica in status.replicas:
        if replica.service in status.unowned and replica.health.ready and replica.health.note:
            yield Finding("workers", "warning", f"{replica.id}: {replica.health.note}")
    for name in status.unowned:
        yield from _folds([each for each in status.replicas if each.service == name])
        if (idle := services.count(name) - status.partitions) > 0:
            message = f"{counted(idle, f'{name} worker')} more than there are partitions to serve"
            yield Finding("workers", "warning", message)


def _folds(replicas: list[Replica]) -> Iterator[Finding]:
    groups: dict[str | None, list[str]] = {}
    for replica in replicas:
        groups.setdefault(replica.fold, []).append(replica.id)
    if len(groups) > 1:
        sides = " against ".join(", ".join(ids) for ids in groups.values())
        message = (
            f"{replicas[0].service} workers fold records differently ({sides}); give them one "
            "release and the same `emotion_*` and `trouble_*` settings, then `turnstream rebuild`"
        )
        yield Finding("settings", "problem", message)


def _own_folds(status: Status, client: Client) -> Iterator[Finding]:
    """Every service's workers add to trouble scores, and whoever shows a session folds moods."""
    ours = {spec.name: client.log.fold_signature(spec) for spec in client.specs}
    folds = [(each.service, each.fold) for each in status.replicas if each.service in ours]
    if len({fold.rpartition(":")[2] for _, fold in folds if fold}) > 1:
        message = "the workers' `trouble_*` settings differ; give all of them the same"
        yield Finding("settings", "problem", message)
    elif other := sorted({name for name, fold in folds if fold != ours[name]}):
        message = (
            f"the fold settings here are not those of the {', '.join(other)} workers; give "
            "gateways and commands the same `emotion_*` and `trouble_*` settings"
        )
        yield Finding("settings", "warning", message)


def _inboxes(status: Status) -> Iterator[Finding]:
    stalled = {name: age for name, age in status.oldest_seconds.items() if age > _STALLED_SECONDS}
    if not stalled:
        yield Finding("backlog", "ok", f"{counted(sum(status.backlog.values()), 'event')} waiting")
    for inbox, age in stalled.items():
        waiting = f"{status.backlog[inbox]:,} waiting in {inbox}, the oldest for {age:,.0f} s"
        yield Finding("backlog", "warning", f"{waiting}; add workers, or read their logs")
    if dead := sum(status.dead_letters.values()):
        message = f"{counted(dead, 'dead letter')}; `turnstream dead list` gives the reasons"
        yield Finding("dead letters", "warning", message)


def _models(state: ModelsState) -> Iterator[Finding]:
    if state.fallback_active:
        message = f"builtin stands in for {state.selected_model_id}, which cannot be loaded"
        yield Finding("models", "problem", f"{message}; download it again, or select another")
    elif state.active_model_id:
        yield Finding("models", "ok", f"turns are scored by {state.active_model_id}")
    for model in state.models:
        if model.error:
            yield Finding("models", "warning", f"{model.id}: {model.error}")


def _print(diagnosis: Diagnosis) -> None:
    node = None
    for finding in diagnosis.findings:
        if finding.node != node:
            node = finding.node
            console.print(f"\n{plain(node)}" if node else "")
        console.print(f"{finding.level:8}", style=_STYLES[finding.level], end="")
        console.print(f"{finding.check}: {plain(finding.message)}", soft_wrap=True)
    if diagnosis.gates and diagnosis.gates.workers:
        console.print()
        print_gates(replace(diagnosis.gates, warnings=[]))
