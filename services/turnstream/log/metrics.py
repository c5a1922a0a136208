"""The log's own metrics. No label ever holds an id or anything else that users choose."""

from importlib.metadata import version

from prometheus_client import Counter, Gauge, Histogram, Info

LATENCY_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, 600)

EVENTS = Counter(
    "turnstream_events", "Events that left an inbox, by how they ended", ["service", "outcome"]
)
COMMIT_SECONDS = Histogram(
    "turnstream_publish_to_commit_seconds",
    "Time from an event's publishing to its commit",
    ["service"],
    buckets=LATENCY_BUCKETS,
)
REFUSED_COMMITS = Counter(
    "turnstream_refused_commits", "Commits refused because another replica was first", ["service"]
)
DEAD_LETTERS = Counter("turnstream_dead_letters", "Events moved to dead letters", ["service"])
PARTITIONS_OWNED = Gauge(
    "turnstream_partitions_owned", "Partitions this replica holds", ["service"]
)
FOLD_SECONDS = Histogram(
    "turnstream_fold_seconds",
    "Time to read a projection from its snapshot and tail",
    ["service"],
    buckets=LATENCY_BUCKETS,
)
INBOX_REFUSALS = Counter(
    "turnstream_inbox_refusals", "Events that a full inbox turned away", ["inbox"]
)
OVERLOADED = Counter(
    "turnstream_overloaded", "Requests refused as they could not be served in time", ["inbox"]
)
DEGRADED = Counter(
    "turnstream_degraded", "Requests answered in a cheaper way, under pressure", ["service"]
)
Info("turnstream_build", "The release that is running").info({"version": version("turnstream")})
