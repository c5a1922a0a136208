"""The skill router's metrics. Users name catalogues and items, so neither is ever a label."""

from prometheus_client import Counter, Gauge, Histogram

from turnstream.contract.skills import Loaded, Searched, Used
from turnstream.log.metrics import LATENCY_BUCKETS
from turnstream.skills.state.counters import total_moves

SEARCH_SECONDS = Histogram(
    "turnstream_skills_search_seconds", "Time to answer a search", buckets=LATENCY_BUCKETS
)
ITEMS = Gauge("turnstream_skills_items", "Skills and tools in all catalogues")
UNEMBEDDED = Gauge("turnstream_skills_unembedded_items", "Items found by their words alone so far")
WORDS_ONLY = Gauge("turnstream_skills_words_only", "1 while the encoder is missing")
TOKENS_SAVED = Gauge(
    "turnstream_skills_prompt_tokens_saved", "Tokens kept out of a prompt, summed over catalogues"
)
_FUNNEL = Counter("turnstream_skills_funnel", "Steps from a search to a use", ["stage"])
_TOKENS = Counter("turnstream_skills_reply_tokens", "Tokens of text given to models", ["step"])
# By field of `Totals`. Each series exists from the start, so that its first rise counts in a rate.
_TOTALS = {
    "misses": Counter("turnstream_skills_misses", "Searches that nothing fitted"),
    "cached": Counter("turnstream_skills_cache_hits", "Searches answered from a session's cache"),
} | {
    stage: _FUNNEL.labels(stage)
    for stage in ("searches", "loads", "loads_from_search", "uses", "failures")
}
_TOKENS_OF = {Searched: _TOKENS.labels("search"), Loaded: _TOKENS.labels("load")}


def observe(record: Searched | Loaded | Used) -> None:
    for name in total_moves(record):
        _TOTALS[name].inc()
    if not isinstance(record, Used):
        _TOKENS_OF[type(record)].inc(record.tokens)
