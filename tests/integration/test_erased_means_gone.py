"""After an erase, nothing is left in Redis or in its files."""

import asyncio
import fcntl
import signal
from dataclasses import replace

import pytest

from tests.conftest import EXAMPLES
from tests.support.maintenance import NotesClient, commit, days_ago, restored, sound, total, traces
from tests.support.notes import Note, Question, note
from tests.support.redis_server import RedisServer
from tests.support.router import keys, router, settled
from tests.support.running import eventually, gateway, process
from turnstream import Client
from turnstream.cli.administering.doctor import diagnose
from turnstream.cli.running.private_redis import private_redis
from turnstream.log import erasures
from turnstream.log.maintenance import locked
from turnstream.machine.running import Running, announce, lock_file
from turnstream.settings import Settings

SECRET = "my card is 4111 1111"


def on_disk(folder, text):
    def holds(file):
        try:
            return text.encode() in file.read_bytes()
        except FileNotFoundError:
            return False

    return any(map(holds, folder.glob("appendonlydir/*")))


async def test_erasing_a_user_takes_all_that_is_theirs_and_nothing_else(settings, redis_server):
    async with NotesClient(settings=settings) as client:
        await commit(client, ("chat-1", 1), ("chat-2", 10), ("chat-2", 10), user_id="ann@x")
        await commit(client, ("chat-2", 0), do="refuse", text=SECRET)
        await commit(client, ("chat-3", 100), ("chat-1", 1))
        await commit(client, ("other", 1000), user_id="ann@xy")
        await note(client, "chat-3", 0, user_id="ann@x", text=SECRET)
        await note(client, "chat-1", 0, text=SECRET)
        await note(client, None, 0, user_id="ann@x", text=SECRET)
        await note(client, "other", 0)

        erased = await client.erase_user("ann@x")
        assert (erased.sessions, erased.records) == (3, 5)
        assert (erased.waiting_events, erased.dead_letters) == (3, 1)
        for text in ("chat-", '"ann@x"', SECRET):
            assert traces(redis_server, settings, text) == []
        assert (await total(client), (await client.status()).backlog["turns"]) == (1000, 1)
        assert sum(day.sessions for day in (await client.report()).days) == 1
        assert await sound(client)


async def test_a_user_is_found_in_a_session_that_has_very_many(settings):
    async with NotesClient(settings=settings) as client:
        for number in range(204):
            await note(client, "room", 1, user_id=f"u{number}")
            await note(client, "hall", 0, user_id=f"v{number}")
        await commit(client)
        assert (await client.erase_user("u203")).records == 204
        assert [each.session_id for each in await client.sessions()] == ["hall"]


@pytest.mark.parametrize("retention_days", [None, 1e-9])
async def test_what_a_user_taught_goes_with_them_and_no_backup_returns_it(
    settings, redis_server, tmp_path, retention_days
):
    settings = replace(settings, retention_days=retention_days)
    asked = {
        "ann": "do the Friday zorblat",
        "ann's use": "my tax return is late",
        "bob": "blorp the week",
    }

    async def answering():
        found = {who: await client.search(text, trial=True) for who, text in asked.items()}
        return [who for who, each in found.items() if keys(each)[:1] == ["release-notes"]]

    async def corrected():
        return len((await client.corrections()).corrections)

    async with Client(settings=settings) as client, router(settings) as service:
        await client.sync_catalog(EXAMPLES / "skills")
        await settled(client, service)
        for who in ("ann", "bob"):
            await client.feedback(asked[who], skill="release-notes", user_id=who)
        await client.feedback("second thoughts", skill="slow-query", user_id="ann", event_id="e")
        await client.withdraw("e")
        await client.use("release-notes", query=asked["ann's use"], user_id="ann")
        await eventually(lambda: equals(answering, [*asked]), 20)
        await client.tidy()
        async with restored(client, tmp_path) as (_, backup):
            await client.erase_user("ann")
            await client.import_from(backup)
        await eventually(lambda: equals(answering, ["bob"]), 20)
        assert await corrected() == 1 and await sound(client)
    assert [key for key in traces(redis_server, settings, '"ann"') if "throwaway" not in key] == []


async def equals(read, expected):
    return await read() == expected


async def test_an_older_backup_returns_what_was_erased_only_when_told_to(
    settings, redis_server, tmp_path
):
    async with NotesClient(settings=settings) as client:
        await commit(client, ("chat-1", 1), ("kept", 100), event_id="old")
        await commit(client, ("chat-2", 10), user_id="ann@x")
        await commit(client, ("chat-1", 0), do="refuse", text=SECRET)
        await note(client, "chat-2", 0, text=SECRET)
        async with restored(client, tmp_path) as (elsewhere, backup):
            await client.erase("chat-1")
            await client.erase_user("ann@x")
            assert (await client.import_from(backup)).erased == 4
            for text in ("chat-", "ann@x", SECRET):
                assert traces(redis_server, settings, text) == []

            await commit(client, ("chat-1", 1000))
            with (newer := tmp_path / "newer.jsonl").open("wb") as output:
                await client.export_to(output)
            for file in (newer, backup):
                await elsewhere.import_from(file)
            assert await total(elsewhere) == 1100
            erasure = await elsewhere.log.erasures.of("chat-1")
            assert erasure.covers(Note(event_id="old")) and not erasure.covers(Note(event_id="new"))
            assert erasure.covers(Note(occurred=days_ago(1)))

            await client.import_from(backup, restore_erased=True)
            assert await total(client) == 1111 and await sound(client)


async def test_only_the_latest_erasures_are_remembered(client, monkeypatch):
    monkeypatch.setattr(erasures, "MOST_ERASURES", 2)
    for session_id in "abc":
        await client.erase(session_id)
        await asyncio.sleep(0.002)
    assert [bool((await client.log.erasures.of(each)).time) for each in "abc"] == [0, 1, 1]


async def test_users_and_agents_are_erased_by_route(settings, client):
    await client.publish_turn("s", SECRET, user_id="a/b")
    async with gateway(settings) as http:
        assert (await http.delete("/v1/users/a%2Fb")).json()["waiting_events"] == 1
        assert (await http.delete("/v1/agents/nobody")).json()["records"] == 0


async def test_an_expired_request_leaves_its_inbox_with_no_worker(settings):
    async with NotesClient(settings=settings) as client:
        publish = client.log.publisher.publish
        await note(client, "s", 1)
        await publish("turns", Question(session_id="s", timeout_ms=600_000))
        for _ in range(2):
            await publish("turns", Question(session_id="s", timeout_ms=1))
            await asyncio.sleep(0.01)
            await client.expire_requests()
            assert (await client.status()).backlog["turns"] == 2


async def test_the_private_redis_keeps_no_erased_text_and_no_finished_text_after_a_stop(tmp_path):
    folder = tmp_path / "redis"
    with (tmp_path / "lock").open("w") as lock:
        async with (
            private_redis(tmp_path, lock.fileno()) as url,
            NotesClient(settings=Settings(redis_url=url, partitions=1)) as client,
        ):
            # A neighbour that stays keeps the erased entry's bytes in the stream's node.
            await note(client, "erased", 1, text=SECRET)
            await note(client, "neighbour", 2, text="finished text")
            assert on_disk(folder, SECRET)
            await client.erase("erased")
            await eventually(lambda: not on_disk(folder, SECRET))
            await commit(client)
            assert on_disk(folder, "finished text")
    assert not on_disk(folder, "finished text")


async def test_the_private_redis_is_rewritten_after_an_erase_in_another_namespace(tmp_path):
    with lock_file(tmp_path).open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        async with private_redis(tmp_path, lock.fileno()) as url:
            announce(tmp_path, Running(url, "", "ts"))
            settings = Settings(home=tmp_path, namespace="look", partitions=1)
            async with NotesClient(settings=settings) as client:
                await note(client, "erased", 1, text=SECRET)
                assert on_disk(tmp_path / "redis", SECRET)
                await client.erase("erased")
                # The first rewrite that is not asked for comes after a minute.
                await eventually(lambda: not on_disk(tmp_path / "redis", SECRET), 45)


async def test_a_rewrite_that_fails_shows_in_doctor_and_is_tried_again(settings, tmp_path):
    with RedisServer(tmp_path, "--aof-use-rdb-preamble", "no", durable=True) as server:
        async with Client(settings=replace(settings, redis_url=server.url)) as client:

            async def warned():
                return "erasure" in [each.check for each in (await diagnose(client)).findings]

            await client.publish_turn("s", SECRET)
            await client.erase("s")
            # The rewrite cannot create its temporary file where a folder has that name.
            (tmp_path / "appendonlydir" / "temp-appendonly.aof.manifest").mkdir()
            await client.tidy()
            (tmp_path / "appendonlydir" / "temp-appendonly.aof.manifest").rmdir()
            assert on_disk(tmp_path, SECRET) and await warned()
            server.redis.delete(client.log.store.keys.shared("rewrite-turn"))
            await client.tidy()
            await eventually(lambda: not on_disk(tmp_path, SECRET))
            assert not await warned()


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
async def test_a_stopped_export_leaves_no_draft(settings, client, redis_server, tmp_path, how):
    await client.publish_turn("s", SECRET)
    store, folder = client.log.store, tmp_path / "backups"
    folder.mkdir()
    with redis_server.redis.monitor() as commands:
        # Held up at the last partition, it has written all the others.
        async with locked(store, store.partitions[-1]):
            with process(settings, "export", folder / "backup.jsonl") as exporting:
                done = f"UNLINK {store.partitions[-2].lock}"
                await asyncio.to_thread(any, (c["command"] == done for c in commands.listen()))
                exporting.send_signal(how)
                await asyncio.to_thread(exporting.wait)
    assert list(folder.iterdir()) == []
