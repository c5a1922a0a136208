"""What searches, loads and uses add to a session's summary."""

from turnstream.contract.log import Record
from turnstream.contract.skills import Loaded, Searched, Used
from turnstream.insight.marks import Marks


def marks(record: Record, _: object) -> Marks | None:
    # Only a search for a user's own message has no hash, and has its suggestions offered.
    if isinstance(record, Searched) and not record.query_hash:
        return Marks(labels=_labels(record.catalog, *record.suggested), part="search")
    if isinstance(record, Loaded | Used):
        failed = isinstance(record, Used) and not record.ok
        return Marks({"failed_use": 1.0} if failed else {}, _labels(record.catalog, record.key))
    return None


def _labels(catalog: str, *keys: str) -> list[tuple[str, str | None]]:
    return [("catalog", catalog), *(("skill", key) for key in keys)] if keys else []
