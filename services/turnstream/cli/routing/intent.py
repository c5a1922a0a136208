"""Commands of the intent service."""

import asyncio
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

from turnstream.cli.common import Json, console, counted, errors, plain, print_json, print_table
from turnstream.client import Client
from turnstream.contract.errors import InvalidInput
from turnstream.contract.intent import FiredRule, Gate, Gates, Shadow
from turnstream.intent.document import INTENTS_DOCUMENT

_ADOPTION_SECONDS = 30

app = App(name="intent", help="Classify a text, sync an intents file, or show the LLM's gates.")


@app.default
async def classify(
    text: str,
    /,
    *,
    path: str = "stream",
    session_id: Annotated[str | None, Parameter(alias="--session")] = None,
    context: Annotated[bool, Parameter(negative=())] = False,
    json: Json = False,
) -> None:
    """Classify a text.

    Parameters
    ----------
    text
        What a user said, in quotes.
    path
        How the caller waits, which decides if the LLM may run: chat, stream or deferred.
    session_id
        The session to record it in.
    context
        Let the session's earlier intents count, so that a follow-up keeps its intent.
    """
    async with Client() as client:
        routed = await client.intent(
            text, path=path, session_id=session_id, context=context, explain=not json
        )
    if json:
        print_json(routed)
        return
    found = f"{routed.intent} ({routed.confidence:.2f})" if routed.intent else "no intent"
    how = f"{'as a follow-up, ' * routed.follow_up}by {routed.engine}"
    console.print(f"{plain(found)}, {how} in {routed.latency_ms:.1f} ms")
    details = {
        "runners-up": [f"{each.intent} ({each.confidence:.2f})" for each in routed.runners_up],
        "overruled": [routed.overruled.intent] if routed.overruled else [],
        "rules": [_rule(each) for each in routed.fired or ()],
        "capabilities": routed.capabilities,
        "LLM skipped": [routed.llm_skipped] if routed.llm_skipped else [],
    }
    for label, values in details.items():
        if values:
            console.print(f"  {label}: {plain(', '.join(values))}")
    if routed.llm_skipped == "no_worker":
        errors.print("no worker answered, so only the rules did; `turnstream up` starts one")


@app.command
async def sync(
    file: Path | None = None,
    /,
    *,
    defaults: Annotated[bool, Parameter(negative=())] = False,
    json: Json = False,
) -> None:
    """Replace the intents on every replica. A bad file is refused, and the old set stays.

    Parameters
    ----------
    file
        TOML, with one table for each intent.
    defaults
        Go back to the default intents.
    """
    if (file is None) != defaults:
        raise InvalidInput("give either an intents file or --defaults")
    async with Client() as client:
        synced = await client.sync_intents(file)
        adopted = await _adopted(client, synced.version)
    if json:
        print_json(synced)
    else:
        sizes = f"{counted(synced.intents, 'intent')} with {counted(synced.examples, 'example')}"
        console.print(f"synced {sizes}")
    if not adopted:
        errors.print("workers are still learning the examples; `turnstream status` follows them")


@app.command
async def gates(*, json: Json = False) -> None:
    """For each path: the engine that serves it, the setting that decides so, and its traffic."""
    async with Client() as client:
        found = await client.intent_gates()
    (print_json if json else print_gates)(found)


def print_gates(gates: Gates) -> None:
    headers = ("path", "served by", "decided by", "share", "answered so far", "LLM skipped")
    print_table(headers, map(_row, gates.paths))
    if gates.llm_model:
        console.print(f"LLM: {plain(gates.llm_model)}, breaker {gates.breaker.replace('_', ' ')}")
    for gate in gates.paths:
        if gate.shadow:
            console.print(f"shadow of {gate.path}: {_shadow(gate.shadow)}")
    for warning in gates.warnings:
        console.print(f"warning: {plain(warning)}")


def _rule(rule: FiredRule) -> str:
    said = rule.id if rule.kind == "pattern" else f'{rule.id} "{rule.phrase}"'
    return f"{said} ({rule.note})" if rule.note else said


def _row(gate: Gate) -> tuple[str, ...]:
    local = gate.engine == "rules" and gate.llm_skipped != "no_worker"
    engine = "rules, examples" if local else gate.engine
    share = f"{gate.share:.0%}"
    return gate.path, engine, gate.setting, share, _tally(gate.engines), _tally(gate.skipped)


def _tally(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{name} {counts[name]:,}" for name in sorted(counts))


def _shadow(shadow: Shadow) -> str:
    differs = "never answered"
    if shadow.disagreement is not None:
        differs = f"disagreed on {shadow.disagreement:.0%}"
    reasons = f": {_tally(shadow.skipped)}" if shadow.skipped else ""
    return (
        f"in {counted(shadow.samples, 'sample')} ({shadow.failures:,} failed{reasons}) "
        f"the LLM {differs}; "
        f"opening the path would add {shadow.added_latency_ms:,.0f} ms to a request"
    )


async def _adopted(client: Client, version: str) -> bool:
    """Wait for the workers, so that the next command sees the new intents."""
    for _ in range(_ADOPTION_SECONDS * 10):
        replicas = await client.log.leases.replicas("intent")
        if all(each.health.versions.get(INTENTS_DOCUMENT) == version for each in replicas):
            return True
        await asyncio.sleep(0.1)
    return False
