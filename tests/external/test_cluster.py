"""Real workers on a real cluster of Redis, and of Valkey, with TLS and the manual's ACL user."""

import asyncio
import json
import secrets
from collections import defaultdict
from contextlib import ExitStack, asynccontextmanager, suppress
from dataclasses import replace
from itertools import count

import pytest

from tests.conftest import EXAMPLES
from tests.support.cluster import Cluster, make_certificate, wait_until
from tests.support.receiver import Receiver, relaying
from tests.support.running import command, eventually, gateway, process
from turnstream import Client, TurnstreamError
from turnstream.contract.errors import NoAnswer, Unavailable
from turnstream.contract.log import Stream
from turnstream.log.keys import partition_of
from turnstream.settings import Settings

PARTITIONS = 6
SHARED, PARTITION = "ts:{shared}:", "ts:{0}:"


@pytest.fixture(scope="module", params=["redis-server", "valkey-server"])
def cluster(request, tmp_path_factory):
    with Cluster(request.param, tmp_path_factory.mktemp("cluster")) as cluster:
        # Valkey's packages also install it under the name redis-server.
        is_valkey = "valkey_version" in cluster.nodes[0].admin.info()
        assert is_valkey == (request.param == "valkey-server")
        yield cluster


@pytest.fixture(scope="module")
def settings(cluster, tmp_path_factory):
    """With two emotion workers, and one of each other kind, running."""
    home = tmp_path_factory.mktemp("home")
    settings = Settings(redis_url=cluster.nodes[0].url, partitions=PARTITIONS, home=home)
    with ExitStack() as stack, (home / "workers.log").open("w") as output:
        workers = [
            stack.enter_context(process(settings, "worker", service, output=output, threads=1))
            for service in ("emotion", "emotion", "skills", "intent")
        ]
        yield settings
        assert [worker.poll() for worker in workers] == [None] * len(workers)
    lines = map(json.loads, (home / "workers.log").read_text().splitlines())
    assert [x for x in lines if x["level"] == "error" and "turnstream" in x["logger"]] == []


@pytest.fixture
async def client(settings):
    async with Client(settings=settings) as client:
        await eventually(lambda: client.sync_catalog(EXAMPLES / "skills"))
        await drained(client)
        yield client


async def drained(client):
    async def idle():
        status = await client.status()
        return status.ready and not any(status.backlog.values())

    await eventually(idle, 300)


def session_in(partition):
    names = (f"会话/{{{secrets.token_hex(4)}}}" for _ in count())
    return next(name for name in names if partition_of(name, PARTITIONS) == partition)


class Traffic:
    """A session in every partition, each sending all three kinds of event without pause."""

    def __init__(self, client):
        self.client = client
        self.sessions = [session_in(partition) for partition in range(PARTITIONS)]
        self.accepted = {session: defaultdict(list) for session in self.sessions}
        self.stopping = False

    async def send(self, session):
        client, accepted = self.client, self.accepted[session]
        for number in count():
            if self.stopping:
                return
            turn, search, intent = (f"{kind}:{number}" for kind in ("turn", "search", "intent"))
            await eventually(lambda e=turn: client.publish_turn(session, "我很开心！", event_id=e))
            accepted["turn"].append(number)
            with suppress(Unavailable, NoAnswer):
                await client.search("写周报", session_id=session, event_id=search, timeout=3)
                accepted["search"].append(number)
            routed = await client.intent("fix this bug", session_id=session, event_id=intent)
            if routed.llm_skipped != "no_worker":
                accepted["intent"].append(number)
            await asyncio.sleep(0.05)

    async def flows(self):
        """Until every session has had three more of each kind accepted."""
        lists = [kinds[k] for kinds in self.accepted.values() for k in ("turn", "search", "intent")]
        goals = [len(numbers) + 3 for numbers in lists]
        await eventually(lambda: all(len(x) >= n for x, n in zip(lists, goals, strict=True)))

    async def check(self, lost_answers):
        """Every turn exactly once and in order; every request at most once and in order."""
        await drained(self.client)
        for session, accepted in self.accepted.items():
            stored, after = defaultdict(list), "0"
            while after:
                page = await self.client.records(session, after=after)
                after = page.next
                for record in page.records:
                    kind, number = record["event_id"].split(":")
                    stored[kind].append(int(number))
            assert stored["turn"] == accepted["turn"]
            assert (await self.client.session(session)).emotion.turns == len(accepted["turn"])
            for kind in ("search", "intent"):
                assert stored[kind] == sorted(set(stored[kind]))
                assert len(set(accepted[kind]) - set(stored[kind])) <= lost_answers
        assert (await self.client.rebuild(verify=True)).differences == []
        assert await self.client.dead_letters() == []


@asynccontextmanager
async def traffic_through(settings, *, lost_answers=0):
    async with Client(settings=settings) as client:
        traffic = Traffic(client)
        async with asyncio.TaskGroup() as senders:
            for session in traffic.sessions:
                senders.create_task(traffic.send(session))
            await traffic.flows()
            yield traffic
            await traffic.flows()
            traffic.stopping = True
        await traffic.check(lost_answers)


async def test_every_command_works_with_the_documented_permissions(
    cluster, settings, client, tmp_path
):
    parent, child = session_in(0), session_in(1)
    await client.score_turn(parent, "I am so sad.")
    found = await client.search("my postgres query is slow", session_id=parent)
    await client.load(found.matches[0].key, session_id=parent, search_id=found.search_id)
    await client.use(found.matches[0].key, session_id=parent)
    await client.plan("agent")
    async with gateway(settings) as http:
        assert (await http.get("/readyz")).status_code == 200
        assert (await http.get("/metrics")).text.count("turnstream_redis_memory_used_bytes{") == 3
    assert len(await anext(client.log.streams.follow(Stream("session", parent)))) == 4

    await client.fork(parent, child)
    assert (await client.session(child)).emotion == (await client.session(parent)).emotion
    assert {parent, child} <= {each.session_id for each in await client.sessions()}
    with (tmp_path / "export.jsonl").open("wb") as output:
        await client.export_to(output)
    assert (await client.erase(child)).records == 4
    assert (await client.import_from(tmp_path / "export.jsonl", restore_erased=True)).streams == 1
    assert (await client.session(child)).emotion.dominant == "sad"

    await client.log.publisher.add("turns", parent, b"not JSON")
    await eventually(client.dead_letters)
    assert await client.drop_dead() == 1
    await client.score_turn(session_in(2), "Hello.", user_id="ann")
    assert (await client.erase_user("ann")).sessions == 1
    assert (await client.erase_agent("agent")).records
    await client.forget_learned("default")
    await client.score_turn(old := session_in(3), "Hello.", occurred=10**12)
    await client.score_turn(old, "Hello again.")
    async with Client(settings=replace(settings, retention_days=1)) as retaining:
        await retaining.tidy()
    assert len((await client.records(old)).records) == 1
    assert (await client.rebuild()).differences == []
    # redis-py offers its name and our scripts, and both may be refused. The manual
    # leaves the rewrite of the append-only file optional.
    assert cluster.denials() <= {"client|setinfo", "script|load", "bgrewriteaof"}


def test_doctor_checks_replicas_too(cluster, settings, client):
    assert command(settings, "doctor").returncode == 0
    _, replica = cluster.holders(PARTITION)
    replica.admin.execute_command("ACL", "SETUSER", "turnstream", "-xdel")
    try:
        findings = json.loads(command(settings, "doctor", "--json").stdout)["findings"]
    finally:
        replica.admin.execute_command("ACL", "SETUSER", "turnstream", "+xdel")
    (problem,) = [finding for finding in findings if finding["level"] == "problem"]
    assert problem["node"] == f"127.0.0.1:{replica.port}"
    assert "`+xdel`" in problem["message"]


async def test_a_call_stops_whenever_it_is_cancelled(client):
    async def keep_calling():
        while True:
            await client.log.store.call("EXISTS", PARTITION)

    for loop_turns in range(1, 30):
        calling = asyncio.create_task(keep_calling())
        for _ in range(loop_turns):
            await asyncio.sleep(0)
        calling.cancel()
        await eventually(lambda task=calling: task.cancelled(), 20)


async def test_a_wrong_password_or_authority_is_named(cluster, settings, tmp_path):
    stranger, _ = make_certificate(tmp_path)
    authority = f"ssl_ca_certs={cluster.certificate}"
    for right, wrong, named in [
        ("turnstream:", "turnstream:x", "refused the password"),
        (authority, f"ssl_ca_certs={stranger}", "certificate verify failed"),
        (authority, f"ssl_ca_certs={tmp_path}/absent", "TLS"),
    ]:
        url = settings.redis_url.replace(right, wrong)
        async with Client(settings=replace(settings, redis_url=url)) as client:
            with pytest.raises(TurnstreamError, match=named) as refusal:
                await client.status()
        assert "%40ss" not in refusal.value.message


@pytest.mark.parametrize("wait_replicas", [0, 1])
async def test_nothing_is_lost_while_slots_migrate(cluster, settings, client, wait_replicas):
    with Receiver() as receiver:
        async with relaying(settings, receiver.webhook("turn_scored")):
            async with traffic_through(replace(settings, wait_replicas=wait_replicas)) as traffic:
                for key in (PARTITION, SHARED):
                    await asyncio.to_thread(cluster.migrate, key)
                    await traffic.flows()
            # The relay has begun by the time that every session's third turn is in.
            turns = {
                (session, f"turn:{number}")
                for session, accepted in traffic.accepted.items()
                for number in accepted["turn"][3:]
            }
            await eventually(
                lambda: (
                    turns <= {(r.data["session_id"], r.data["event_id"]) for r in receiver.taken}
                )
            )


async def test_nothing_is_lost_in_a_planned_failover(cluster, settings, client):
    async with traffic_through(settings):
        _, replica = cluster.holders(SHARED)
        replica.cluster("FAILOVER")
        await asyncio.to_thread(wait_until, replica.is_master)
        await asyncio.to_thread(cluster.settle)


async def test_no_turn_that_a_replica_confirmed_dies_with_its_master(cluster, settings, client):
    async with traffic_through(replace(settings, wait_replicas=1), lost_answers=1):
        master, replica = cluster.holders(PARTITION)
        master.kill()
        await asyncio.to_thread(wait_until, replica.is_master)
        await asyncio.to_thread(master.start)
        await asyncio.to_thread(cluster.settle)


async def test_a_master_that_hangs_is_left_for_its_replica(cluster, settings, client):
    """Its connections stay open, so only silence tells. This one also carries the replies."""
    await client.score_turn(session_in(0), "I am so sad.")
    master, replica = cluster.holders(SHARED)
    master.freeze()
    try:
        await asyncio.to_thread(wait_until, replica.is_master)
        for partition in range(PARTITIONS):
            await eventually(lambda p=partition: client.score_turn(session_in(p), "Hi", timeout=5))
    finally:
        master.thaw()
        await asyncio.to_thread(cluster.settle)


async def test_only_wait_replicas_refuses_what_a_failover_would_lose(cluster, settings, client):
    hasty, careful = session_in(0), session_in(0)
    master, replica = cluster.holders(PARTITION)
    replica.freeze()
    try:
        master.admin.client_kill_filter(_type="replica")
        await client.publish_turn(hasty, "accepted, then lost")
        async with Client(settings=replace(settings, wait_replicas=1)) as waiting:
            with pytest.raises(Unavailable, match="only 0 of 1 Redis replicas"):
                await waiting.publish_turn(careful, "never accepted")
        master.kill()
    finally:
        replica.thaw()
    await asyncio.to_thread(wait_until, replica.is_master)
    await asyncio.to_thread(master.start)
    await asyncio.to_thread(cluster.settle)

    await eventually(lambda: client.score_turn(hasty, "the next turn", event_id="next", timeout=5))
    assert [record["event_id"] for record in (await client.records(hasty)).records] == ["next"]
    assert (await client.rebuild(verify=True)).differences == []
