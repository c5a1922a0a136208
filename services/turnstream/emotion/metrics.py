"""The emotion service's metrics. Users name their own models, so no label holds a model's id."""

from prometheus_client import Counter, Gauge, Histogram

from turnstream.contract.emotion import SIGNALS, TurnScored
from turnstream.log.metrics import LATENCY_BUCKETS

INFERENCE_SECONDS = Histogram(
    "turnstream_emotion_inference_seconds", "Time to score one text", buckets=LATENCY_BUCKETS
)
TOKENS = Counter("turnstream_emotion_tokens", "Tokens that the emotion model has read")
FALLBACK = Gauge(
    "turnstream_emotion_fallback", "1 while builtin stands in for a model that cannot be loaded"
)
_TURNS = Counter("turnstream_emotion_turns", "Turns scored", ["role", "dominant"])
_SIGNALS = Counter("turnstream_signals", "Users' turns that carried a signal", ["signal"])
for _signal in SIGNALS:
    _SIGNALS.labels(_signal)  # from 0, so that a rate also sees the first one


def observe(record: TurnScored) -> None:
    _TURNS.labels(record.role, record.dominant).inc()
    if record.signal:
        _SIGNALS.labels(record.signal).inc()
