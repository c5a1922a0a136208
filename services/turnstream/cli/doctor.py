"""Naming what is wrong with a deployment, and what to do about it."""

import sys
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from turnstream.cli.common import Json, console, counted, plain, print_json
from turnstream.cli.intent import print_gates
from turnstream.client import Client
from turnstream.contract.errors import TurnstreamError
from turnstream.contract.intent import Gates
from turnstream.contract.log import Status
from turnstream.contract.models import ModelsState
from turnstream.log.admin.checkup import Finding, check_redis

_STALLED_SECONDS = 60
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
    if any(finding.check == "permissions" and finding.level == "ok" for finding in findings):
        try:
            status = await client.status()
            findings += [*_workers(status), *_inboxes(status), *_models(await client.models())]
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
    for replica in status.replicas:
        if replica.health.ready and replica.health.note:
            yield Finding("workers", "warning", f"{replica.id}: {replica.health.note}")
    for name in status.unowned:
        if (idle := services.count(name) - status.partitions) > 0:
            message = f"{counted(idle, f'{name} worker')} more than there are partitions to serve"
            yield Finding("workers", "warning", message)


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
