"""The report's totals as they grow, without history."""

from prometheus_client import Counter

COUNTERS = {
    "sessions": Counter("turnstream_sessions", "Sessions that got their first record"),
    "troubled": Counter("turnstream_troubled_sessions", "Sessions that became troubled"),
    "requests": Counter("turnstream_user_requests", "Users' messages"),
    "pushback": Counter("turnstream_pushback", "Requests that drew a bad signal or a bad rating"),
}
