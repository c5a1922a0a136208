"""What a classified request adds to a session's summary."""

from turnstream.contract.intent import IntentRouted
from turnstream.contract.log import Record
from turnstream.log.service import NO_MARKS, Marks


def marks(record: Record, _: object) -> Marks:
    return Marks([("intent", record.intent)]) if isinstance(record, IntentRouted) else NO_MARKS
