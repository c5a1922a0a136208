"""Judges a run from what was accepted, the feed, and what Redis holds. It knows no fault."""

import asyncio
from collections import Counter, defaultdict
from contextlib import suppress
from unittest.mock import patch

import msgspec

from tests.chaos.traffic import CHATS
from turnstream.contract.errors import Unavailable
from turnstream.contract.log import Stream
from turnstream.insight import summary
from turnstream.insight.counting import REPORT_TABLES
from turnstream.insight.directory import Directory
from turnstream.log.service import tally_of
from turnstream.log.streams import pages

ERASED = "erased/"
"""Sessions whose ids start with this must leave no trace."""
LATE = "late/"
"""Those with this get some events that occurred before earlier ones."""


class History:
    """Everything that the feed has shown, read by one cursor while the faults strike."""

    def __init__(self, client, delivered_types):
        self._client, self._cursor = client, None
        self._specs = {
            kind.__struct_config__.tag: (spec, kind)
            for spec in client.specs
            for kind in spec.records
        }
        self._delivered_types = delivered_types
        self.event_ids = defaultdict(list)
        """By session and service."""
        self.states = {}
        self.summaries = defaultdict(lambda: summary.EMPTY)
        self.tally, self.turns, self.misannounced = Counter(), 0, set()
        self.records = defaultdict(list)
        """By session: each record's id, and when it occurred."""
        self.to_deliver = set()
        self.unseen = {}
        """The numbers of the events that were sent, and that the feed has not shown yet."""

    async def follow(self):
        while True:
            with suppress(Unavailable):
                if await self.read() == 1000:
                    continue
            await asyncio.sleep(0.2)

    async def read(self):
        # Some counters are made of the vectors, which the feed shows to nobody.
        with patch("turnstream.log.feed.without_vectors", dict):
            page = await self._client.feed(self._cursor, limit=1000)
        self._cursor, counts = page.next, []
        for shown in page.records:
            session_id = shown["session_id"]
            if session_id.startswith(ERASED):
                continue
            spec, kind = self._specs[shown["type"]]
            record, place = msgspec.convert(shown, kind), (session_id, spec.name)
            # A conversation's event ids are not the sender's.
            is_chat = session_id.startswith(CHATS)
            # A correction also withdraws the one that it overrides.
            if not shown["type"].endswith("withdrawn"):
                self.event_ids[place].append(
                    shown.get("length", record.turn) if is_chat else record.event_id
                )
            self.unseen.pop((*place, record.event_id), None)
            self.states[place] = spec.session.step(
                self.states.get(place, spec.session.initial), record
            )
            counts += spec.counts(record)
            self.records[session_id].append((shown["id"], record.occurred))
            self.turns += shown["type"] == "turn_scored"
            before, marks = self.summaries[session_id], spec.marks(record, self.states[place])
            after = summary.fold(before, record, marks, self._client.settings)
            self.summaries[session_id] = after
            if ("trouble" in shown) != (after.trouble.troubled > before.trouble.troubled):
                self.misannounced.add(session_id)
            if shown["type"] in self._delivered_types and not record.past:
                self.to_deliver.add((session_id, shown["id"]))
        self.tally.update(tally_of(counts))
        return len(page.records)

    @property
    def troubled(self):
        return sum(each.trouble.troubled for each in self.summaries.values())


async def check(client, accepted, history, cutoff):
    """`accepted` maps a session and a service to its event ids in order. Returns what is wrong.

    Retention has removed the records that occurred before `cutoff`.
    """
    while await history.read():
        pass
    problems = [
        f"{session_id}, {service}: {_describe(found, accepted[session_id, service])}"
        for (session_id, service) in accepted.keys() | history.event_ids.keys()
        if (found := history.event_ids[session_id, service]) != accepted[session_id, service]
    ]
    for session_id in history.records:
        problems += [
            f"{session_id}: {x}" async for x in _stored(client, history, session_id, cutoff)
        ]
    problems += [each async for each in _counted(client, history)]
    problems += [each async for each in _traces(client)]
    rebuilt = await client.rebuild(verify=True)
    return problems + [f"{key} is not what the records add up to" for key in rebuilt.differences]


async def _stored(client, history, session_id, cutoff):
    log, stream, shown = client.log, Stream("session", session_id), history.records[session_id]
    key = log.store.partition_for(session_id).records(stream)
    kept = [id_.decode() async for page in pages(log.store, key) for id_, _ in page]
    if session_id in history.misannounced:
        yield "the feed did not say exactly when it became troubled"
    if kept != [record_id for record_id, occurred in shown if occurred >= cutoff]:
        yield "its records are not those of the feed that are newer than the cutoff"
    if not kept:
        return
    # Retention folds a late record before those that it arrived after.
    for spec in () if session_id.startswith(LATE) else client.specs:
        folded = history.states.get((session_id, spec.name), spec.session.initial)
        if folded != await log.projections.state(spec, stream):
            yield f"the projection of {spec.name} is not the fold"
    stored = await Directory(log.store).summary(session_id)
    if stored.trouble.troubled != history.summaries[session_id].trouble.troubled:
        yield "its trouble is not the fold"


async def _counted(client, history):
    """Against the feed, so that it does not rest on the rebuild's own tally."""
    right = defaultdict(dict)
    for (table, field), count in history.tally.items():
        right[table][field] = count
    for table in right.keys() | set(await client.log.counters.tables()):
        stored = await client.log.counters.read(table)
        if not table.startswith((REPORT_TABLES, "retired:")) and stored != Counter(right[table]):
            yield f"the table {table} is not what the feed adds up to"
    report = await client.report(120)
    if report.totals.turns != history.turns:
        yield "the report does not count each turn once"
    if sum(day.sessions for day in report.days) != len(history.records):
        yield "the report does not count each session once"
    if sum(day.troubled for day in report.days) != history.troubled:
        yield "the report does not count each troubled session once"


async def _traces(client):
    store = client.log.store
    for keys in store.partitions:
        async for key in store.scan(keys.prefix):
            if ERASED in key:
                yield f"{key} outlived its erasure"
        async for page in pages(store, keys.feed, size=2000):
            if any(fields[b"session_id"].startswith(ERASED.encode()) for _, fields in page):
                yield f"{keys.feed} holds records of an erased session"
    for letter in await client.dead_letters():
        yield f"dead letter: {letter.reason}"


def _describe(found, wanted):
    lost, strange = set(wanted) - set(found), set(found) - set(wanted)
    repeated = len(found) - len(set(found))
    if lost or repeated or strange:
        return f"{len(lost)} lost, {repeated} repeated, {len(strange)} never accepted"
    return "out of order"
