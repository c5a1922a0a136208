"""Single faults, with separate processes."""

import asyncio
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from tests.support.maintenance import NotesClient
from tests.support.notes import Note, NotesService, drained, note, noted
from tests.support.receiver import Receiver, relaying
from tests.support.redis_server import RedisServer
from tests.support.running import eventually, gateway, process, working
from turnstream import Client

REPLICA = [sys.executable, "-m", "tests.support.notes"]
TURN = {"session_id": "s", "text": "hello"}


@pytest.fixture
def own_redis(tmp_path):
    with RedisServer(tmp_path, durable=True) as server:
        yield server


async def test_sigterm_hands_partitions_over_at_once_and_finishes_what_is_in_flight(
    settings, client
):
    await note(client, "s", 1, do="linger")
    await note(client, "s", 2)
    # A lease that outlasts the test: only a handover can free the partitions.
    with process(settings, program=REPLICA, output=subprocess.PIPE, lease_seconds=600) as replica:
        assert await asyncio.to_thread(replica.stdout.readline) == b"lingering\n"
        replica.send_signal(signal.SIGTERM)
        assert await asyncio.to_thread(replica.wait) == 0
    assert await noted(client, "s") == [1]
    async with working(NotesService, settings):
        await eventually(lambda: drained(client))
    assert await noted(client, "s") == [1, 2]


async def test_an_event_that_crashes_every_worker_ends_as_a_dead_letter(settings):
    settings = replace(settings, partitions=1)
    async with Client(settings=settings) as client:
        await note(client, "guilty", 1, do="die")
        await note(client, "guilty", 2)
        await note(client, "bystander", 3, do="linger")
        crashes = 0
        while not await drained(client):
            with process(settings, program=REPLICA, lease_seconds=1) as replica:

                async def settled():
                    return replica.poll() is not None or await drained(client)

                await eventually(settled)
                crashes += replica.poll() is not None
            assert crashes < 10
        (letter,) = await client.dead_letters()
        assert (letter.session_id, "died" in letter.reason) == ("guilty", True)
        assert (await noted(client, "guilty"), await noted(client, "bystander")) == ([2], [3])


async def test_a_killed_redis_loses_no_accepted_turn(settings, own_redis):
    settings = replace(settings, redis_url=own_redis.url)
    async with Client(settings=settings) as client:
        for number in range(50):
            await note(client, "s", number)
        own_redis.kill()
        own_redis.start()
        async with working(NotesService, settings):
            await eventually(lambda: drained(client))
        assert await noted(client, "s") == list(range(50))


async def test_everything_recovers_from_a_failover_that_closes_no_connection(settings, tmp_path):
    """A link to a socket stands for the name that a provider points at the new master."""
    with TemporaryDirectory() as folder:
        name, sockets = Path(folder, "master"), [Path(folder, each) for each in "ab"]
        name.symlink_to(sockets[0])
        settings = replace(settings, redis_url=f"unix://{name}")
        with (
            RedisServer(
                tmp_path, "--unixsocket", sockets[0], "--repl-diskless-sync-delay", "0"
            ) as old,
            RedisServer(folder, "--unixsocket", sockets[1]) as new,
            Receiver() as receiver,
        ):
            async with (
                NotesClient(settings=settings) as client,
                NotesClient(settings=settings) as reader,
                working(NotesService, settings),
                relaying(settings, receiver.webhook()),
            ):
                await client.request(Note(session_id="s", number=1))
                assert await noted(reader, "s") == [1]
                new.redis.replicaof("127.0.0.1", old.port)
                await eventually(lambda: new.redis.info().get("master_link_status") == "up")
                new.redis.replicaof("NO", "ONE")
                name.unlink()
                name.symlink_to(sockets[1])
                # It cannot sign in there, so that nothing reaches its readers any more.
                old.redis.config_set("masterauth", "wrong")
                old.redis.config_set("masteruser", "nobody")
                old.redis.replicaof("127.0.0.1", new.port)

                second = Note(session_id="s", number=2, event_id="second")
                await eventually(lambda: client.request(second))

                async def seen():
                    return await noted(reader, "s") == [1, 2]

                await eventually(seen)
                await eventually(lambda: 2 in [each.data["number"] for each in receiver.taken])


async def test_with_redis_out_of_memory_publishers_are_told_and_workers_drain(settings, own_redis):
    settings = replace(settings, redis_url=own_redis.url)
    async with Client(settings=settings) as client, gateway(settings) as http:
        for number in range(100):
            await note(client, "s", number)
        own_redis.redis.config_set("maxmemory", 1)
        refused = await http.post("/v1/turns", json=TURN)
        assert (refused.status_code, refused.json()["error"]["code"]) == (503, "out_of_memory")
        async with working(NotesService, settings):
            await eventually(lambda: drained(client))
        assert await noted(client, "s") == list(range(100))
        assert (await client.erase("s")).records == 100


async def test_with_redis_down_the_gateway_says_503_and_recovers_by_itself(settings, own_redis):
    async with gateway(replace(settings, redis_url=own_redis.url)) as http:
        assert (await http.post("/v1/turns", json=TURN)).status_code == 202
        own_redis.kill()

        down = await http.post("/v1/turns", json=TURN)
        assert (down.status_code, down.json()["error"]["code"]) == (503, "unavailable")
        assert (await http.post("/v1/search", json={"query": "pdf"})).status_code == 503
        assert (await http.get("/readyz")).status_code == 503
        assert (await http.get("/healthz")).status_code == 200
        assert "turnstream_redis_up 0" in (await http.get("/metrics")).text
        intent = (await http.post("/v1/intent", json={"text": "debug my python code"})).json()
        assert (intent["intent"], intent["llm_skipped"]) == ("coding", "no_worker")
        stop = {"hook_event_name": "Stop", "session_id": "s", "last_assistant_message": "Done."}
        assert (await http.post("/v1/hooks/claude-code", json=stop)).json() == {}

        own_redis.start()
        assert (await http.post("/v1/turns", json=TURN)).status_code == 202
        assert (await http.get("/readyz")).status_code == 200
