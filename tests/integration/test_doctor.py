"""`doctor` against real servers that are each wrong in one way."""

import asyncio
import json
import re
from dataclasses import replace
from pathlib import Path

import pytest

import turnstream
from tests.support.acl import documented_rule
from tests.support.maintenance import NotesClient
from tests.support.notes import NotesService
from tests.support.redis_server import RedisServer, free_port
from tests.support.running import command, working
from turnstream import Client
from turnstream.admin.health.checkup import check_redis
from turnstream.admin.health.findings import judge
from turnstream.admin.health.growth import SAMPLES
from turnstream.admin.health.permissions import needed_rules
from turnstream.cli.administering.doctor import diagnose
from turnstream.cli.running.private_redis import private_redis
from turnstream.contract.errors import Unavailable
from turnstream.settings import Settings


@pytest.fixture
def server(tmp_path):
    with RedisServer(tmp_path, "--aof-use-rdb-preamble", "no", durable=True) as server:
        server.redis.execute_command("ACL", "SETUSER", *documented_rule("secret"))
        yield server


@pytest.fixture
def settings(settings, server):
    url = server.url.replace("//", "//turnstream:secret@")
    return replace(settings, redis_url=url, namespace="ts")


async def troubles(settings):
    return {f.check: f.message for f in await check_redis(settings) if f.level != "ok"}


async def test_a_sound_redis_with_the_documented_user_passes_untouched(server, settings):
    assert await troubles(settings) == {}
    assert server.redis.dbsize() == 0


@pytest.mark.parametrize(
    ("change", "check", "named"),
    [
        ("CONFIG SET maxmemory-policy allkeys-lru", "eviction", "allkeys-lru"),
        ("CONFIG SET maxmemory-policy volatile-ttl", "eviction", "set it to noeviction"),
        ("CONFIG SET appendonly no", "persistence", "appendonly yes"),
        ("CONFIG SET maxmemory 1", "memory", "new events are refused"),
        ("ACL SETUSER turnstream -xadd -hdel", "permissions", "`+hdel +xadd`"),
        ("ACL SETUSER turnstream -@scripting", "permissions", "`+eval`"),
        ("ACL SETUSER turnstream -@dangerous", "permissions", "`+info`"),
        ("ACL SETUSER turnstream resetchannels", "permissions", "`&ts:reply:*`"),
        ("ACL SETUSER turnstream resetkeys ~other:*", "permissions", "`~ts:*`"),
        ("ACL SETUSER turnstream resetkeys ~ts:{shared}:*", "permissions", "`~ts:*`"),
        ("ACL SETUSER turnstream resetpass >other", "redis", "refused the password"),
    ],
)
async def test_each_fault_is_named_alone(server, settings, change, check, named):
    server.redis.execute_command(*change.split())
    found = await troubles(settings)
    assert list(found) == [check]
    assert named in found[check]


async def test_a_redis_that_never_syncs_its_file_is_a_warning(server, settings):
    server.redis.config_set("appendfsync", "no")
    assert "appendfsync" in (await troubles(replace(settings, redis_url=server.url)))["persistence"]


async def test_a_replica_is_no_place_for_the_log(server, settings, redis_server):
    server.redis.replicaof("127.0.0.1", redis_server.port)
    assert "read-only replica" in (await troubles(settings))["replication"]


async def test_waiting_for_replicas_that_do_not_exist_is_named(settings):
    found = await troubles(replace(settings, wait_replicas=1))
    assert "`wait_replicas` is 1 but this master has 0" in found["replication"]


async def test_a_redis_that_is_down_or_misspelt_is_named_without_its_password(settings):
    url = f"redis://:secret@127.0.0.1:{free_port()}"
    down = (await troubles(replace(settings, redis_url=url)))["redis"]
    misspelt = (await troubles(replace(settings, redis_url=f"{url}?ssl_ca_cert=x")))["redis"]
    assert "cannot reach" in down
    assert "ssl_ca_cert" in misspelt
    assert "secret" not in down + misspelt


async def test_a_redis_before_7_is_too_old(server, settings):
    """No old server can be installed here, so a real one's answers are relayed with its version."""

    async def relay(client_reader, client_writer):
        reader, writer = await asyncio.open_connection("127.0.0.1", server.port)
        while request := await client_reader.read(65536):
            writer.write(request)
            reply = await reader.read(1 << 20)
            client_writer.write(re.sub(rb"redis_version:\d", b"redis_version:6", reply))
        writer.close()
        client_writer.close()

    async with await asyncio.start_server(relay, "127.0.0.1", 0) as old:
        url = f"redis://127.0.0.1:{old.sockets[0].getsockname()[1]}"
        assert "upgrade to 7.0" in (await troubles(replace(settings, redis_url=url)))["redis"]


async def test_missing_workers_and_another_partition_count_are_problems(settings):
    async with Client(settings=settings) as client:
        diagnosis = await diagnose(client)
    problems = [finding.message for finding in diagnosis.findings if finding.level == "problem"]
    assert not diagnosis.ok
    assert [message.split()[1] for message in problems] == ["emotion", "skills", "intent"]
    async with Client(settings=replace(settings, partitions=5)) as client:
        assert "this Redis holds 4" in (await diagnose(client)).findings[-1].message


def test_the_command_exits_with_1_and_prints_json(server, settings):
    server.redis.config_set("maxmemory-policy", "allkeys-lru")
    done = command(settings, "doctor", "--json")
    report = json.loads(done.stdout)
    assert (done.returncode, report["ok"]) == (1, False)
    assert {f["check"]: f["level"] for f in report["findings"]}["eviction"] == "problem"


def test_the_manual_doctor_and_the_source_agree_on_the_commands():
    needed = set(needed_rules(cluster=True))
    assert {word for word in documented_rule("secret") if word.startswith("+")} == needed
    calls = re.compile(r"""(?:\.p?call\(|each\([^"\n]*|_run\()\s*['"]([A-Z]+)['"]""")
    package = Path(turnstream.__file__).parent
    owners = ("log", "admin", "insight")
    files = [
        *(f for each in owners for f in (package / each).rglob("*.py")),
        *package.rglob("*.lua"),
    ]
    used = {f"+{name.lower()}" for file in files for name in calls.findall(file.read_text())}
    assert len(used) > 30
    assert used <= {rule.partition("|")[0] for rule in needed}


def judged(server, settings, without=(), **changes):
    info = {name: value for name, value in server.redis.info().items() if name not in without}
    return {each.check: each for each in judge(info | changes, "there", settings)}


def test_an_info_with_no_maxmemory_or_persistence_is_no_problem(server, settings):
    hidden = ("maxmemory", "maxmemory_policy", "aof_enabled", "aof_last_write_status", "role")
    assert "problem" not in {each.level for each in judged(server, settings, hidden).values()}


def test_a_full_disk_is_named(server, settings):
    for status in ("aof_last_write_status", "rdb_last_bgsave_status"):
        assert "disk is full" in judged(server, settings, **{status: "err"})["persistence"].message


async def test_a_private_redis_that_died_of_a_full_disk_says_so(tmp_path, monkeypatch):
    with (tmp_path / "lock").open("w") as lock:
        async with private_redis(tmp_path, lock.fileno()) as url:
            settings = Settings(redis_url=url, home=tmp_path)
    async with Client(settings=settings) as client:
        with pytest.raises(Unavailable, match="cannot reach"):
            await client.publish_turn("s", "hello")
        monkeypatch.setattr("turnstream.machine.private_disk._FULL_BYTES", 2**63)
        with pytest.raises(Unavailable, match="is full") as refusal:
            await client.publish_turn("s", "hello")
        assert refusal.value.code == "disk_full"
        assert [each.check for each in (await diagnose(client)).findings] == ["disk"]


async def test_a_managed_redis_is_asked_for_no_setting_that_it_hides(settings, tmp_path):
    (tmp_path / "managed").mkdir()
    with RedisServer(tmp_path / "managed", "--rename-command", "CONFIG", "") as managed:
        findings = await check_redis(replace(settings, redis_url=managed.url))
    assert [each for each in findings if each.level == "problem"] == []
    assert "appendonly" not in str(findings)


async def test_workers_whose_fold_settings_differ_are_a_problem(settings):
    async with (
        NotesClient(settings=settings) as client,
        working(NotesService, settings),
        working(NotesService, replace(settings, trouble_fade=0.123)),
    ):
        findings = (await diagnose(client)).findings
    assert any(f.level == "problem" and "fold records differently" in f.message for f in findings)


@pytest.mark.parametrize(
    ("minutes", "expected"), [(720, ("warning", "3.0 days remain")), (5, ("ok", "not known until"))]
)
async def test_the_days_that_remain_follow_from_the_growth_of_memory(
    server, settings, minutes, expected
):
    async with Client(settings=settings) as client:
        await client.tidy()
        key, now = client.log.store.keys.shared(SAMPLES), await client.log.store.now_ms()
        ((_, sample),) = server.redis.xrange(key)
        ((node, used),) = json.loads(sample[b"used"]).items()
        server.redis.delete(key)
        then = f"{now - minutes * 60_000}-0"
        server.redis.xadd(key, {"used": json.dumps({node: used - 10**9})}, then)
        server.redis.config_set("maxmemory", used + 6 * 10**9)
        (finding,) = [f for f in (await diagnose(client)).findings if f.check == "days left"]
    assert (finding.level, finding.message[:15]) == expected
