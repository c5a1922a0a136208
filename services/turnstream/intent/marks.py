"""What a classified request adds to a session's summary."""

from turnstream.contract.intent import IntentRouted
from turnstream.contract.log import Record
from turnstream.insight.marks import Marks
from turnstream.insight.trouble import ASIDE


def marks(record: Record, _: object) -> Marks | None:
    if not isinstance(record, IntentRouted):
        return None
    return Marks({ASIDE: 1.0} if record.aside else {}, [("intent", record.intent)], part="intent")
