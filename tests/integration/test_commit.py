"""The commit script's rules, one by one, with no worker loop in between."""

from hashlib import sha1

import pytest
from msgspec.structs import replace
from redis.exceptions import OutOfMemoryError

from tests.support.notes import SPEC, Note, Noted, noted
from tests.support.redis_server import RedisServer
from turnstream import Client
from turnstream.contract.codec import encode
from turnstream.contract.errors import Unavailable
from turnstream.contract.log import Stream
from turnstream.log.commit import Step, commit

SESSION = Stream("session", "s")


async def waiting(client, number, *, before=0, head=b"", event_id=None, stream=SESSION):
    """An inbox entry, and the step that would finish it."""
    await client.log.store.connect()
    keys, data = client.log.store.partition_for(SESSION.id), encode(Note(number=number))
    entry_id = await client.log.store.call("XADD", keys.inbox("turns"), "*", "data", data)
    record = Noted(number=number, before=before)
    return Step(
        entry_id,
        sha1(data).hexdigest(),
        stream,
        records=[encode(record)],
        head=head,
        event_id=event_id or str(number),
        counts=SPEC.counts(record),
    )


async def finish(client, *steps):
    store = client.log.store
    return await commit(client.log, store.partition_for(SESSION.id), SPEC, steps)


async def backlog(client):
    return (await client.status()).backlog["turns"]


async def test_a_commit_appends_counts_and_deletes_together(client):
    (result,) = await finish(client, await waiting(client, 7))
    assert result.verdict == "appended"
    assert await noted(client, "s") == [7]
    assert await client.log.counters.read("notes") == {b"\xff\x00all": 1, b"sum": 7}
    assert await backlog(client) == 0


async def test_a_paused_replica_cannot_append_a_turn_twice(client):
    step = await waiting(client, 1)
    await finish(client, step)
    assert (await finish(client, step))[0].verdict == "gone"
    assert await noted(client, "s") == [1]


async def test_an_inbox_id_that_now_holds_other_bytes_is_left_alone(client):
    step = await waiting(client, 1)
    assert (await finish(client, replace(step, sha=sha1(b"lost").hexdigest())))[0].verdict == "gone"
    assert await backlog(client) == 1


async def test_a_result_from_a_stale_state_is_refused(client):
    await finish(client, await waiting(client, 1))
    assert (await finish(client, await waiting(client, 2)))[0].verdict == "refused"
    assert await backlog(client) == 1


async def test_a_stream_of_the_same_length_but_another_history_is_refused(client):
    (first,) = await finish(client, await waiting(client, 1))
    await client.erase("s")
    await finish(client, await waiting(client, 2))
    late = await waiting(client, 3, before=1, head=first.head)
    assert (await finish(client, late))[0].verdict == "refused"


async def test_a_repeated_event_id_appends_and_counts_nothing(client):
    (first,) = await finish(client, await waiting(client, 1, event_id="e"))
    again = await waiting(client, 2, before=1, head=first.head, event_id="e")
    assert (await finish(client, again))[0].verdict == "repeated"
    assert await noted(client, "s") == [1]
    assert (await client.log.counters.read("notes"))[b"sum"] == 1
    assert await backlog(client) == 0


async def test_event_ids_are_remembered_for_a_day(client):
    await finish(client, await waiting(client, 1))
    seen = client.log.store.partition_for("s").seen(SESSION)
    assert await client.log.store.call("TTL", seen) > 23.9 * 3600


async def test_an_overwritten_key_spoils_no_other_event_and_leaves_no_half_write(client):
    spoiled = await waiting(client, 1, stream=Stream("session", "other"))
    keys = client.log.store.partition_for("s")
    await client.log.store.call("SET", keys.seen(spoiled.stream), "not a hash")
    results = await finish(client, spoiled, await waiting(client, 2))
    assert [result.verdict for result in results] == ["broken", "appended"]
    assert not await client.log.store.call("EXISTS", keys.records(spoiled.stream))


async def test_a_request_past_its_duration_appends_nothing(client):
    step = replace(await waiting(client, 1), deadline_ms=1)
    assert (await finish(client, step))[0].verdict == "expired"
    assert (await noted(client, "s"), await backlog(client)) == ([], 0)


async def test_a_reply_that_may_not_be_published_does_not_undo_the_commit(tmp_path):
    with RedisServer(tmp_path) as server:
        server.redis.execute_command("ACL", "SETUSER", "default", "resetchannels")
        async with Client(server.url) as client:
            step = replace(await waiting(client, 1), channel="c", reply=b'{"ticket":"1"}')
            assert (await finish(client, step))[0].verdict == "appended"


async def test_a_full_redis_refuses_publishers_and_lets_commits_through(tmp_path):
    with RedisServer(tmp_path) as server:
        async with Client(server.url) as client:
            step = await waiting(client, 1)
            server.redis.config_set("maxmemory", 1)
            with pytest.raises(OutOfMemoryError):
                server.redis.set("key", "value")
            with pytest.raises(Unavailable, match="out of memory"):
                await client.publish_turn("s", "hello")
            assert (await finish(client, step))[0].verdict == "appended"
