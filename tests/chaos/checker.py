"""Judges a run from what was accepted and what Redis holds. It knows nothing of the faults."""

from turnstream.contract.log import Stream
from turnstream.log.admin.rebuild import rebuild
from turnstream.log.streams import pages


async def check(log, specs, accepted):
    """`accepted` maps a session and a service to its event ids in order. Returns what is wrong."""
    await log.store.connect()
    problems, by_name = [], {spec.name: spec for spec in specs}
    for (session_id, service), event_ids in accepted.items():
        spec, stream = by_name[service], Stream("session", session_id)
        key = log.store.partition_for(session_id).records(stream)
        records = [
            spec.read_record(fields[b"data"])
            async for page in pages(log.store, key)
            for _, fields in page
            if fields[b"service"] == service.encode()
        ]
        found = [record.event_id for record in records]
        if found != event_ids:
            problems.append(f"{session_id}, {service}: {_describe(found, event_ids)}")
        state = spec.session.initial
        for record in records:
            state = spec.session.step(state, record)
        if state != await log.projections.state(spec, stream):
            problems.append(f"{session_id}, {service}: the projection is not the fold")
    rebuilt = await rebuild(log, specs, verify=True)
    return problems + [f"{key} is not what the records add up to" for key in rebuilt.differences]


def _describe(found, wanted):
    lost, strange = set(wanted) - set(found), set(found) - set(wanted)
    repeated = len(found) - len(set(found))
    if lost or repeated or strange:
        return f"{len(lost)} lost, {repeated} repeated, {len(strange)} never accepted"
    return "out of order"
