"""What searches, loads and uses add to a session's summary."""

from turnstream.contract.log import Record
from turnstream.contract.skills import Loaded, Used
from turnstream.log.service import NO_MARKS, Marks


def marks(record: Record, _: object) -> Marks:
    if isinstance(record, Used):
        return Marks([("skill", record.key)], {} if record.ok else {"failed_use": 1.0})
    return Marks([("skill", record.key)]) if isinstance(record, Loaded) else NO_MARKS
