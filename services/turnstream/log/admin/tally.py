"""What stored records counted."""

from collections import Counter
from collections.abc import Iterable, Sequence

from turnstream.log.service import Spec
from turnstream.log.streams import FORKED, Entry

Tally = Counter[tuple[str, bytes]]
"""By table and field."""


def add_counts(tally: Tally, specs: Sequence[Spec], entries: Iterable[Entry]) -> None:
    by_name = {spec.name.encode(): spec for spec in specs}
    for _, fields in entries:
        spec = by_name.get(fields[b"service"])
        if spec and FORKED not in fields and (record := spec.read_record(fields[b"data"])):
            for table, field, by in spec.counts(record):
                tally[table, field.encode() if isinstance(field, str) else field] += by
