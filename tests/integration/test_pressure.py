"""Backlogs, overload, and a Redis that is emptied or cannot write."""

import asyncio
from contextlib import ExitStack
from dataclasses import replace

import pytest

from tests.support.notes import NotesService, Question, drained, note, noted
from tests.support.redis_server import RedisServer
from tests.support.running import eventually, working
from turnstream import Client
from turnstream.contract.errors import NoAnswer, Overloaded, Unavailable
from turnstream.log import admission


async def test_repeats_and_failures_inside_a_backlog_leave_the_rest_in_order(settings, client):
    expected = []
    for number in range(200):
        await note(client, "s", number, event_id=str(number))
        expected.append(number)
        if number % 23 == 22:
            await note(client, "s", -1, event_id=str(number - number % 7))
        if number % 61 == 60:
            await note(client, "s", -2, do="refuse")

    class Yielding(NotesService):
        async def handle(self, event, state, moment):
            if event.number % 11 == 0:
                await asyncio.sleep(0.002)
            return await super().handle(event, state, moment)

    async with working(Yielding, settings):
        await eventually(lambda: drained(client))
    assert await noted(client, "s") == expected
    assert (await client.log.counters.read("notes"))[b"sum"] == sum(expected)
    assert len(await client.dead_letters()) == 3


async def test_a_request_is_hurried_only_when_the_queue_would_use_up_its_time(settings, client):
    class Busy(NotesService):
        hurried = None

        def expected_wait(self):
            return wait

        async def handle(self, event, state, moment):
            self.hurried = moment.hurried
            return await super().handle(event, state, moment)

    async def pressed():
        return (await client.log.leases.replicas("notes"))[0].hurried

    async with working(Busy, settings) as service:
        for wait in (0.1, 40):
            await client.log.publisher.request("turns", Question(timeout_ms=60_000))
            assert service.hurried == (wait == 40)
        await eventually(pressed)


async def test_a_queue_that_stays_refuses_at_once_and_a_burst_does_not(
    settings, client, monkeypatch
):
    clock = [0.0]
    monkeypatch.setattr(admission, "monotonic", lambda: clock[0])

    class Queries(NotesService):
        spec = replace(NotesService.spec, inbox="queries")

    def ask(do=""):
        question = Question(do=do, timeout_ms=60_000)
        return asyncio.ensure_future(client.log.publisher.request("queries", question, shed=True))

    async with working(Queries, settings) as service:
        burst = [ask("wait") for _ in range(40)]
        await eventually(lambda: len(service.handled) == 40)
        clock[0] += 5
        await ask()
        with pytest.raises(Overloaded) as raised:
            await ask()
        assert (raised.value.status, raised.value.code) == (429, "overloaded")
        service.gate.set()
        await asyncio.gather(*burst)
        await ask()
    assert len(service.handled) == 42


@pytest.mark.parametrize(("seconds", "let_in"), [(0.1, 4), (0.3, 6), (2, 16), (60, 16)])
def test_the_less_time_requests_have_the_fewer_may_queue(monkeypatch, seconds, let_in):
    clock, queue, waiting = [0.0], admission.Admission(), 0
    monkeypatch.setattr(admission, "monotonic", lambda: clock[0])
    with ExitStack() as requests:
        while queue.has_time(seconds):
            requests.enter_context(queue.waiting(seconds))
            waiting += 1
            with queue.waiting(seconds):  # One answer in all that time.
                clock[0] += 5
    assert waiting == let_in


@pytest.mark.parametrize("partitions", [4, 64])
async def test_publishers_learn_the_workers_partitions_after_redis_is_emptied(
    settings, tmp_path, partitions
):
    with RedisServer(tmp_path) as server:
        settings = replace(settings, redis_url=server.url, partitions=partitions)
        async with working(NotesService, settings):
            server.redis.flushall()
            async with Client(settings=replace(settings, partitions=None)) as client:
                for number in range(20):
                    await note(client, f"s{number}", number)
                assert len(client.log.store.partitions) == partitions
                await eventually(lambda: drained(client))
                assert len(await client.sessions()) == 20


async def test_status_names_a_redis_that_cannot_take_events(tmp_path):
    (folder := tmp_path / "redis").mkdir()
    with RedisServer(folder) as server:
        async with Client(server.url, partitions=1) as client:
            await client.log.leases.expect_workers(60)
            status = await client.status()
            assert status.starting and "the emotion worker is starting" in status.waiting_for

            server.redis.config_set("maxmemory", 1)
            status = await client.status()
            assert not status.starting and "out of memory" in status.waiting_for[0]

            server.redis.config_set("maxmemory", 0, "save", "3600 1")
            folder.rmdir()
            server.redis.bgsave()
            await eventually(lambda: server.redis.info()["rdb_last_bgsave_status"] == "err")
            with pytest.raises(Unavailable, match="disk"):
                await client.publish_turn("s", "hello")
            assert "disk" in (await client.status()).waiting_for[0]


async def test_a_request_that_nobody_answered_leaves_its_inbox(client):
    with pytest.raises(NoAnswer):
        await client.search("a secret", timeout=0.05)

    async def gone():
        return not (await client.status()).backlog["queries"]

    await eventually(gone, 10)
