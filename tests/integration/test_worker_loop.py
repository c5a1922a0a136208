import asyncio
import logging
from dataclasses import replace

import pytest

from tests.support.notes import SPEC, Note, Noted, NotesService, Question, drained, note, noted
from tests.support.running import eventually, working
from turnstream import Client
from turnstream.cli.running.logs import configure_logs
from turnstream.contract.errors import Conflict, InboxFull, NoAnswer, NotFound, Unavailable
from turnstream.contract.log import Stream
from turnstream.log.worker import lanes


@pytest.fixture
def settings(settings):
    """With one partition, every session shares an inbox with every other."""
    return replace(settings, partitions=1)


async def add_raw(client, *fields):
    await client.log.store.connect()
    await client.log.store.call("XADD", client.log.store.partitions[0].inbox("turns"), "*", *fields)


async def has(client, session_id, numbers):
    return await noted(client, session_id) == numbers


async def test_events_published_before_any_worker_are_kept_in_order(settings, client):
    for number in range(300):
        await note(client, f"s{number % 3}", number)
    async with working(NotesService, settings):
        await eventually(lambda: drained(client))
    for first in range(3):
        assert await noted(client, f"s{first}") == list(range(first, 300, 3))


async def test_a_repeated_event_id_is_answered_with_the_first_result(settings, client):
    async with working(NotesService, settings):
        first, again = [
            await client.log.publisher.request(
                "turns", Note(session_id="s", number=n, event_id="e")
            )
            for n in (1, 2)
        ]
    assert (again.id, again.record_as(Noted)) == (first.id, first.record_as(Noted))
    assert await noted(client, "s") == [1]


async def test_a_hanging_handler_delays_no_other_session_however_much_queues_behind_it(
    settings, client, monkeypatch
):
    monkeypatch.setattr(lanes, "PARTITION_BYTES", 200_000)
    await note(client, "stuck", 0, do="wait")
    for number in range(1, 150):
        await note(client, "stuck", number, text="x" * 10_000)
    await note(client, "free", 1000)
    async with working(NotesService, settings) as service:
        await eventually(lambda: has(client, "free", [1000]))
        assert await noted(client, "stuck") == []
        service.gate.set()
        await eventually(lambda: has(client, "stuck", list(range(150))))


async def test_reading_pauses_at_a_bound_in_bytes_and_goes_on(settings, client, monkeypatch):
    monkeypatch.setattr(lanes, "PARTITION_BYTES", 50_000)
    for number in range(250):
        await note(client, f"s{number}", number, do="wait", text="x" * 1000)
    async with working(NotesService, settings) as service:
        await eventually(lambda: len(service.handled) >= 100)
        await asyncio.sleep(0.2)
        assert len(service.handled) == 100
        service.gate.set()
        await eventually(lambda: drained(client))


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        (("data", b'{"type":"note","session_id":"s"'), "JSON"),
        (("data", b'{"type":"note","session_id":"s","number":"secret"}'), "number"),
        (("data", b'{"type":"secret","session_id":"s"}'), "type"),
        (("data", b'{"type":"note","session_id":"\xff"}'), "UTF-8"),
        (("data", b'{"type":"note","x":' + b"[" * 100_000), "nested"),
        (("text", b"secret"), "no `data` field"),
    ],
)
async def test_a_malformed_event_is_a_dead_letter_and_holds_up_nothing(
    settings, client, fields, reason
):
    await add_raw(client, *fields)
    await add_raw(client, "data", b'{"type":"note","session_id":"s","number":1,"unknown":true}')
    async with working(NotesService, settings):
        await eventually(lambda: drained(client))
    (letter,) = await client.dead_letters()
    assert reason in letter.reason and "secret" not in letter.reason
    assert await noted(client, "s") == [1]


async def test_an_event_in_the_wrong_partition_is_a_dead_letter_that_a_retry_puts_right(settings):
    settings = replace(settings, partitions=4)
    async with Client(settings=settings) as client, working(NotesService, settings):
        await add_raw(client, "data", b'{"type":"note","session_id":"s","number":1}')
        (letter,) = await eventually(client.dead_letters)
        assert "belongs in 3" in letter.reason
        assert await client.retry_dead([letter.id]) == 1
        await eventually(lambda: has(client, "s", [1]))
        assert await client.dead_letters() == []


async def test_three_failures_make_a_dead_letter_that_quotes_no_text(settings, client, capfd):
    configure_logs("notes", "debug")
    await note(client, "s", 1, do="fail", text="secret")
    await note(client, "s", 2)
    async with working(NotesService, settings) as service:
        await eventually(lambda: drained(client))
    logging.getLogger().handlers.clear()
    (letter,) = await client.dead_letters()
    assert (service.handled, await noted(client, "s")) == ([1, 1, 1, 2], [2])
    assert (letter.session_id, "ValueError" in letter.reason) == ("s", True)
    logged = capfd.readouterr().err
    assert "ValueError" in logged and "secret" not in logged + letter.reason
    with pytest.raises(NotFound):
        await client.drop_dead([letter.id, "turns:0:1-1"])
    assert await client.drop_dead() == 1


async def test_three_timeouts_make_a_dead_letter(settings, client):
    await note(client, "s", 1, do="wait")
    async with working(NotesService, replace(settings, handler_timeout=0.05)) as service:
        (letter,) = await eventually(client.dead_letters)
    assert "timed out" in letter.reason and service.handled == [1, 1, 1]


async def test_an_outage_is_not_the_events_failure(settings, client):
    class Loading(NotesService):
        async def handle(self, event, state, moment):
            outcome = await super().handle(event, state, moment)
            if len(self.handled) < 6:
                raise Unavailable("the model is loading")
            return outcome

    await note(client, "s", 1)
    async with working(Loading, settings):
        await eventually(lambda: has(client, "s", [1]))


async def test_an_event_of_a_newer_version_waits_with_its_session_behind_it(settings, client):
    await add_raw(client, "data", b'{"v":2,"type":"unheard_of","session_id":"s"}')
    await note(client, "s", 1)
    await note(client, "other", 2)
    async with working(NotesService, settings) as service:
        await eventually(lambda: has(client, "other", [2]))
    assert service.handled == [2]
    assert (await client.status()).backlog["turns"] == 2

    async def warned():
        return "behind an event of version 2 in the turns" in str((await client.status()).warnings)

    await eventually(warned)


async def test_a_request_is_dropped_past_its_duration_and_other_events_never(settings, client):
    with pytest.raises(NoAnswer, match="dropped"):
        await client.log.publisher.request("turns", Question(session_id="s", timeout_ms=20))
    with pytest.raises(NoAnswer, match="kept"):
        await client.log.publisher.request("turns", Note(session_id="s", number=2), 0.05)
    history = Question(session_id="s", number=3, timeout_ms=1, past=True)
    await client.log.publisher.publish("turns", history)
    async with working(NotesService, settings) as service:
        await eventually(lambda: drained(client))
    assert (service.handled, await client.dead_letters()) == ([2, 3], [])


async def test_a_refused_request_gets_the_error_and_is_no_dead_letter(settings, client):
    async with working(NotesService, settings):
        with pytest.raises(NotFound) as raised:
            await client.log.publisher.request("turns", Question(do="refuse", timeout_ms=60_000))
    assert (raised.value.code, await client.dead_letters()) == ("no_thing", [])


async def test_a_request_with_no_session_is_unlisted_expires_and_counts_once(settings, client):
    async with working(NotesService, settings):
        for _ in range(2):
            question = Question(number=5, event_id="q", timeout_ms=60_000)
            await client.log.publisher.request("turns", question)
    key = client.log.store.partitions[0].records(Stream("throwaway", "q"))
    assert 0 < await client.log.store.call("TTL", key) <= 600
    assert await client.sessions() == []
    assert (await client.log.counters.read("notes"))[b"sum"] == 5


async def test_a_session_erased_under_a_worker_starts_afresh(settings, client):
    async with working(NotesService, settings):
        await client.log.publisher.request("turns", Note(session_id="s", number=1))
        await client.erase("s")
        await client.log.publisher.request("turns", Note(session_id="s", number=2))
    assert await noted(client, "s") == [2]


async def test_an_entry_that_redis_brings_back_is_read_after_a_reconnect(
    settings, client, redis_server
):
    async with working(NotesService, settings):
        await client.log.publisher.request("turns", Note(session_id="s", number=1))
        inbox = client.log.store.partitions[0].inbox("turns")
        # As after a failover to a replica that lagged: an id below the last one read.
        redis_server.redis.delete(inbox)
        redis_server.redis.xadd(inbox, {"data": '{"type":"note","session_id":"s","number":2}'}, 1)

        async def read_again():
            for connection in redis_server.redis.client_list():
                if connection["cmd"] == "xread":
                    redis_server.redis.client_kill_filter(_id=connection["id"])
            await asyncio.sleep(0.5)
            return await has(client, "s", [1, 2])

        await eventually(read_again)


async def test_a_full_inbox_refuses_by_name(settings):
    async with Client(settings=replace(settings, inbox_limit=2)) as client:
        await note(client, "s", 1)
        await note(client, "s", 2)
        with pytest.raises(InboxFull, match="limit of 2"):
            await note(client, "s", 3)


async def test_a_process_with_another_partition_count_refuses_to_start(settings, client):
    await client.status()
    with pytest.raises(Conflict, match="holds 1"):
        async with Client(settings=replace(settings, partitions=2)) as other:
            await other.status()


async def test_replicas_share_partitions_fairly_and_hand_them_back(settings):
    settings = replace(settings, partitions=5)

    async def shares_are(*expected):
        replicas = await client.log.leases.replicas(SPEC.name)
        return sorted(len(replica.partitions) for replica in replicas) == list(expected)

    async with Client(settings=settings) as client, working(NotesService, settings):
        async with working(NotesService, settings):
            await eventually(lambda: shares_are(2, 3))
        # Gone from the leases at once, not after they expire.
        assert len(await client.log.leases.replicas(SPEC.name)) == 1
        await eventually(lambda: shares_are(5))
