"""What Redis keeps of an exchange and over months, and what a rebuild costs live requests."""

import asyncio
import subprocess
from collections import Counter
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from time import perf_counter
from unittest.mock import patch

from tests.benchmarks.speed.bench import Row, replica
from tests.conftest import EXAMPLES
from tests.support.maintenance import days_ago
from tests.support.running import eventually, gateway, process
from turnstream import Client
from turnstream.contract.intent import IntentRequest
from turnstream.contract.skills import Search, Use
from turnstream.log.publish import new_id

EXCHANGES, IN_A_SESSION = 600, 10
DAYS, KEPT_DAYS, EXCHANGES_A_DAY = 90, 14, 200
RECORDS = 100_000


@asynccontextmanager
async def _pipeline(client, skills, **settings):
    async with AsyncExitStack() as stack:
        await client.sync_catalog(skills)
        for service in ("emotion", "skills", "intent"):
            await stack.enter_async_context(replica(client, service, **settings))
        yield


async def _idle(client):
    async def empty():
        return not any((await client.status()).backlog.values())

    await eventually(empty, 3600, pause=0.1)


def bytes_by_kind(bench, client):
    redis, sizes = bench.redis.redis, Counter()
    keys = list(redis.scan_iter(f"{client.settings.namespace}:*", count=10_000))
    pipeline = redis.pipeline(transaction=False)
    for key in keys:
        pipeline.memory_usage(key, samples=0)
    for key, size in zip(keys, pipeline.execute(), strict=True):
        sizes[key.split(b":")[2].decode()] += size or 0
    return sizes


async def exchange(bench):
    prompts = list(
        dict.fromkeys(row["query"] for row in bench.rows_of("skills/toole/queries.jsonl"))
    )
    replies, exchanges = bench.replies(), bench.scaled(EXCHANGES)
    async with (
        bench.client() as client,
        _pipeline(client, bench.data / "skills/toole/tools.json"),
        gateway(replace(client.settings, hook_timeout=10.0, intent_timeout=10.0)) as http,
    ):
        before = bytes_by_kind(bench, client)
        for number in range(exchanges):
            session = {"session_id": f"{number // IN_A_SESSION:036}"}
            for event in (
                {"hook_event_name": "UserPromptSubmit", "prompt": prompts[number]},
                {
                    "hook_event_name": "Stop",
                    "last_assistant_message": replies[number % len(replies)],
                },
            ):
                (await http.post("/v1/hooks/claude-code", json=session | event)).raise_for_status()
        await _idle(client)
        sizes = bytes_by_kind(bench, client) - before
        stored = await client.find_sessions(limit=1000)
    assert sum(each.records for each in stored.sessions) >= 4 * exchanges
    passing = sum(sizes[kind] for kind in ("feed", "attachment", "seen", "host"))
    lasting, whole = (sizes.total() - passing) / exchanges, sizes.total() / exchanges
    what = "Redis memory for a prompt and its reply"
    yield Row(f"{what}, on its first day", whole, "B", at_most=8300)
    yield Row(f"{what}, after three days", lasting, "B", at_most=4300)


async def ninety_days(bench):
    """A day is a batch with that `occurred`. Whatever lasts hours is gone by the next batch."""

    async def one_exchange(day, number):
        # One exchange in ten goes to sessions that never end.
        session_id = f"lasting-{number % 40}" if number % 10 == 0 else f"{day}-{number // 10}"
        ids = {"session_id": session_id, "agent_id": "agent", "user_id": f"user-{number // 10}"}
        ids |= {"turn": new_id(), "occurred": days_ago(DAYS - day)}
        await client.publish_turn(text="", role="user", **ids)
        await client.publish(IntentRequest(text="fix this bug", timeout_ms=600_000, **ids))
        await client.publish(Search(query="my query is slow", timeout_ms=600_000, **ids))
        await client.publish(Use(name="slow-query", **ids))
        await client.publish_turn(text="", **ids)

    a_day = bench.scaled(EXCHANGES_A_DAY)
    sizes, brief = {}, {"feed_hours": 1e-9, "teach_hours": 1e-6}
    async with bench.client() as client, _pipeline(client, EXAMPLES / "skills", teach_hours=1e-6):
        for day in range(1, DAYS + 1):
            await asyncio.gather(*(one_exchange(day, n) for n in range(a_day)))
            await _idle(client)
            today = replace(client.settings, retention_days=DAYS - day + KEPT_DAYS - 0.5, **brief)
            async with Client(settings=today) as tidying:
                with patch("turnstream.admin.erasure.retention.REMEMBER_MS", 0):
                    await tidying.tidy()
            sizes[day] = bytes_by_kind(bench, client).total() / 1e6
        assert (await client.rebuild(verify=True)).differences == []
        turns = sum(each.turns for each in (await client.report(DAYS + 1)).days)
    assert turns == 2 * DAYS * a_day
    what = f"Redis memory on day {DAYS}, keeping {KEPT_DAYS} days"
    yield Row(what, sizes[DAYS], "MB", f"on day {DAYS // 3}", sizes[DAYS // 3], at_most=1.1)


async def rebuild_beside_traffic(bench):
    async with bench.client() as unplaced:
        settings = replace(unplaced.settings, partitions=1)
    async with Client(settings=settings) as client, replica(client, "emotion"):
        for start in range(0, bench.scaled(RECORDS), 1000):
            turns = (client.publish_turn(f"s{n // 20}", "") for n in range(start, start + 1000))
            await asyncio.gather(*turns)
            await _idle(client)
        waits = []
        with process(settings, "rebuild", "--verify", output=subprocess.DEVNULL) as rebuilding:
            while rebuilding.poll() is None:
                began = perf_counter()
                await client.score_turn(f"s{len(waits) % 100}", "")
                waits.append((perf_counter() - began) * 1000)
                await asyncio.sleep(0.005)
            assert rebuilding.returncode == 0
    what = f"longest wait of a request while a partition of {RECORDS:,} records is verified"
    yield Row(what, max(waits), "ms", at_most=100)
