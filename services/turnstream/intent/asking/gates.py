"""Who really serves each path, from the workers' own reports and the traffic counters."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import get_args

from turnstream.contract.intent import BreakerState, Gate, Gates, LlmSkipped, Shadow
from turnstream.contract.log import Replica
from turnstream.intent.fold import NOT_SKIPPED
from turnstream.intent.policy import Policy, Ruling, report_of

_MOST = 0.9


def gates_of(
    replicas: Sequence[Replica],
    own: Policy,
    breaker: BreakerState,
    traffic: Counter[bytes],
    shadows: Counter[bytes],
) -> Gates:
    """`own` is the policy that this process's settings would give, which workers may not share."""
    replicas = [replica for replica in replicas if replica.health.details]  # past their start
    policy = report_of(replicas[0]).policy if replicas else own
    engines: dict[str, Counter[str]] = defaultdict(Counter)
    skipped: dict[str, Counter[str]] = defaultdict(Counter)
    for field, count in (+traffic).items():
        path, engine, reason = field.decode().split()
        engines[path][engine] += count
        if reason != NOT_SKIPPED:
            skipped[path][reason] += count
    paths = []
    for path in dict.fromkeys([*policy.paths, *sorted(engines)]):
        ruling = policy.ruling(path)
        if not replicas:
            ruling = Ruling("no_worker", "no intent worker is running")
        elif ruling.skipped is None and breaker == "open":
            ruling = Ruling("breaker_open", f"{ruling.setting}, but the breaker is open")
        requests = engines[path].total()
        paths.append(
            Gate(
                path=path,
                engine="rules" if ruling.skipped else "llm",
                llm_skipped=ruling.skipped,
                setting=ruling.setting,
                requests=requests,
                share=round(requests / ((+traffic).total() or 1), 4),
                engines=dict(engines[path]),
                skipped=dict(skipped[path]),
                shadow=_shadow(path, shadows),
            )
        )
    warnings = [*_about_workers(replicas, own), *_about_settings(policy, paths)]
    if policy.enabled and breaker != "closed":
        warnings.append(
            "the LLM failed three times in a row, or asked for a pause; a probe will try it"
        )
    model = policy.model if policy.enabled else None
    return Gates(paths, len(replicas), model, breaker, list(dict.fromkeys(warnings)))


def _shadow(path: str, shadows: Counter[bytes]) -> Shadow | None:
    agreed, disagreed, failed, milliseconds = (
        shadows[f"{path} {field}".encode()]
        for field in ("agreed", "disagreed", "failed", "milliseconds")
    )
    if not (samples := agreed + disagreed + failed):
        return None
    disagreement = round(disagreed / (agreed + disagreed), 4) if samples > failed else None
    reasons = {
        reason: shadows[f"{path} failed {reason}".encode()] for reason in get_args(LlmSkipped)
    }
    skipped = {reason: count for reason, count in reasons.items() if count}
    return Shadow(samples, failed, disagreement, round(milliseconds / samples, 1), skipped)


def _about_workers(replicas: Sequence[Replica], own: Policy) -> Iterator[str]:
    if not replicas:
        yield "no intent worker is running, so clients answer from the rules alone"
        return
    reports = [report_of(replica) for replica in replicas]
    policy = reports[0].policy
    if any(report.policy != policy for report in reports):
        yield f"the intent workers' LLM settings differ; these are those of {replicas[0].id}"
    elif own.enabled and (not policy.enabled or set(own.open_paths) - set(policy.open_paths)):
        yield "the workers run without the LLM settings that are set here; restart them"
    for replica, report in zip(replicas, reports, strict=True):
        if replica.health.note:
            yield f"an intent worker is not ready: {replica.health.note}"
        if report.llm_fault:
            yield f"the latest call to the LLM gave no intent: {report.llm_fault}"


def _about_settings(policy: Policy, paths: Sequence[Gate]) -> Iterator[str]:
    if not policy.enabled:
        if any(policy.switches.values()) or policy.shadow_rate:
            yield 'a path\'s switch or intent_shadow_rate does nothing until intent_mode = "llm"'
        return
    if policy.missing:
        yield f'intent_mode = "llm" does nothing until {policy.missing} is set'
        return
    closed = [gate for gate in paths if gate.llm_skipped == "path_closed"]
    if (share := sum(gate.share for gate in closed)) >= _MOST:
        busiest = max(closed, key=lambda gate: gate.share)
        yield (
            f"the LLM is on, but {share:.0%} of requests take a path that is closed to it, "
            f"most of them `{busiest.path}` ({busiest.setting})"
        )
