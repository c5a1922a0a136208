"""Insight's side of the commit."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import fields
from math import inf
from time import monotonic
from zlib import crc32

import prometheus_client as metrics
from msgspec.structs import replace

from turnstream.contract.codec import encode
from turnstream.insight import counting, zone
from turnstream.insight.index import members
from turnstream.insight.summary import Summary, pack, unpack
from turnstream.log.service import Count, Marked, Revision
from turnstream.log.store import Store
from turnstream.settings.trouble import TroubleSettings

EDITION = "2"
"""Of all that is derived from records. When it changes, what is stored is derived anew."""
COUNTERS = {
    "sessions": metrics.Counter("turnstream_sessions", "Sessions that got their first record"),
    "troubled": metrics.Counter("turnstream_troubled_sessions", "Sessions that became troubled"),
    "requests": metrics.Counter("turnstream_user_requests", "Users' messages"),
    "pushback": metrics.Counter(
        "turnstream_pushback", "Requests that drew a bad signal or a bad rating"
    ),
}
"""The report's totals as they grow, without history."""


class Summariser:
    def __init__(self, store: Store) -> None:
        self._store, self._zone, self._read_at = store, "", -inf
        names = (each.name for each in fields(TroubleSettings) if each.name.startswith("trouble_"))
        shares = encode([getattr(store.settings, name) for name in names])
        self.signature = f"{crc32(shares):08x}/{EDITION}"

    async def prepare(self) -> None:
        if (now := monotonic()) - self._read_at > zone.KEPT_SECONDS:
            self._zone = await zone.settle_zone(self._store, self._zone)
            self._read_at = now

    def revise(self, session_id: str, summary: bytes, events: Sequence[Marked]) -> Revision:
        before = unpack(summary)
        after = before if summary else replace(before, zone=self._zone)
        counts: list[Count] = []
        notices = {}
        for place, marked in enumerate(events):
            was = after.trouble
            for record, marks in marked:
                after, settled = counting.fold(after, record, marks, self._store.settings)
                counts += settled
            if after.trouble is not was and after.trouble.troubled and not was.troubled:
                notices[place] = ("trouble", encode(after.trouble.view()))
        after, moves = counting.advanced(before, after)
        counts += moves
        old, new = members(before, session_id), members(after, session_id)
        past = any(record.past for marked in events for record, _ in marked)
        news = _figures(after) - _figures(before) if moves and not past else {}
        return Revision(pack(after), after.time, [*old - new], [*new - old], counts, notices, news)

    def committed(self, revision: Revision) -> None:
        for name, by in revision.news.items():
            COUNTERS[name].inc(by)


def _figures(summary: Summary) -> Counter[str]:
    return Counter(
        sessions=bool(summary.began),
        troubled=summary.trouble.troubled and not summary.trouble.inherited,
        requests=summary.counts.requests,
        pushback=summary.counts.pushback,
    )
