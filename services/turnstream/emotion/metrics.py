"""The emotion service's metrics. Users name their own models, so no label holds a model's id."""

from prometheus_client import Counter, Gauge, Histogram

from turnstream.contract.emotion import TurnScored
from turnstream.metrics import LATENCY_BUCKETS

INFERENCE_SECONDS = Histogram(
    "turnstream_emotion_inference_seconds", "Time to score one text", buckets=LATENCY_BUCKETS
)
TOKENS = Counter("turnstream_emotion_tokens", "Tokens that the emotion model has read")
FALLBACK = Gauge(
    "turnstream_emotion_fallback", "1 while builtin stands in for a model that cannot be loaded"
)
_TURNS = Counter("turnstream_emotion_turns", "Turns scored", ["role", "dominant"])


def observe(record: TurnScored) -> None:
    _TURNS.labels(record.role, record.dominant).inc()
