"""The intent service's metrics. Paths are configured ones, so every label is bounded."""

from prometheus_client import Counter, Gauge, Histogram

from turnstream.contract.intent import IntentRouted, IntentShadowed
from turnstream.intent.fold import NOT_SKIPPED, shadow_outcome

BREAKER_OPEN = Gauge(
    "turnstream_intent_breaker_open", "1 from the LLM's third failure in a row until it answers"
)
_INTENTS = Counter(
    "turnstream_intents", "Intent requests answered", ["path", "engine", "llm_skipped"]
)
_SECONDS = Histogram(
    "turnstream_intent_seconds",
    "Time to classify a request",
    ["engine"],
    buckets=(0.0001, 0.00025, 0.001, 0.005, 0.01, 0.025, 0.1, 0.25, 0.5, 1, 2, 4, 8),
)
_SHADOW = Counter(
    "turnstream_intent_shadow", "Answered requests also sent to the LLM", ["path", "outcome"]
)


def observe(record: IntentRouted | IntentShadowed) -> None:
    if isinstance(record, IntentRouted):
        _INTENTS.labels(record.path, record.engine, record.llm_skipped or NOT_SKIPPED).inc()
        _SECONDS.labels(record.engine).observe(record.latency_ms / 1000)
    else:
        _SHADOW.labels(record.path, shadow_outcome(record)).inc()
