"""The relay's metrics. A receiver's name comes from the settings, which bound their number."""

from prometheus_client import Counter, Gauge, Histogram

from turnstream.log.metrics import LATENCY_BUCKETS

DELIVERED = Counter("turnstream_relay_delivered", "Records that a receiver took", ["receiver"])
FAILURES = Counter("turnstream_relay_failures", "Deliveries that failed", ["receiver"])
DROPPED = Counter(
    "turnstream_relay_dropped", "Records of batches that were refused for good", ["receiver"]
)
RECEIVER_UP = Gauge(
    "turnstream_relay_receiver_up", "0 if the last delivery failed, else 1", ["receiver"]
)
DELAY_SECONDS = Histogram(
    "turnstream_relay_commit_to_delivery_seconds",
    "Time from a record's commit to its delivery",
    ["receiver"],
    buckets=LATENCY_BUCKETS,
)
