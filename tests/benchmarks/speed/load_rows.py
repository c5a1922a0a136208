"""Many sessions and too many requests, both through a gateway."""

import asyncio
import json
import random
import statistics
import time
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import replace
from itertools import count
from time import perf_counter

from tests.benchmarks.speed.bench import Row, interleaved, replica, settled
from tests.support.given_scores import GivenScores
from tests.support.notes import drained
from tests.support.redis_server import free_port
from tests.support.running import eventually, process, working
from turnstream.contract.codec import encode
from turnstream.contract.emotion import TurnStopped

OVERLOAD_SECONDS = 20
TOKEN = "a-token-for-the-benchmark-alone"
DAY_MS = 86_400_000


class Http:
    """The least HTTP client, since it shares the cores with what it measures."""

    def __init__(self, port):
        self.port, self.idle = port, []

    async def call(self, path, body=None):
        if not self.idle:
            self.idle.append(await asyncio.open_connection("127.0.0.1", self.port))
        reader, writer = self.idle.pop()
        data = json.dumps(body).encode() if body else b""
        head = f"{'POST' if body else 'GET'} {path} HTTP/1.1\r\nHost: localhost\r\n"
        head += f"Authorization: Bearer {TOKEN}\r\n"
        writer.write(f"{head}Content-Length: {len(data)}\r\n\r\n".encode() + data)
        try:
            lines = (await reader.readuntil(b"\r\n\r\n")).lower()
        except (asyncio.IncompleteReadError, ConnectionError):
            return await self.call(path, body)  # The gateway had closed this idle connection.
        length = int(lines.partition(b"content-length: ")[2].split()[0])
        reply = json.loads(await reader.readexactly(length))
        self.idle.append((reader, writer))
        return int(lines.split()[1]), reply


@asynccontextmanager
async def gateway(client):
    http = Http(free_port())

    async def listening():
        with suppress(OSError):
            return await http.call("/healthz")

    with process(client.settings, "gateway", port=http.port, log_level="error"):
        await eventually(listening)
        yield http


async def overload(bench):
    texts = [row["query"] for row in bench.rows_of("skills/toole/queries.jsonl")]
    numbers, seconds = count(), bench.scaled(OVERLOAD_SECONDS)

    async def ask(path, field, limit):
        """Whether it was answered in time, and whether at full quality."""
        number, began = next(numbers), perf_counter()
        body = {field: texts[number % len(texts)], "session_id": f"s{number}"}
        status, reply = await http.call(path, {**body, "timeout_ms": int(limit * 1000)})
        answered = status == 200 and perf_counter() - began <= limit
        answered = answered and "search" not in reply.get("missing", ())
        return answered, answered and not reply["degraded"]

    async with bench.client() as client, AsyncExitStack() as stack:
        await client.sync_catalog(bench.data / "skills/toole/tools.json")
        for service in ("skills", "intent", "emotion"):
            await stack.enter_async_context(replica(client, service))
        await eventually(lambda: settled(client, "skills"), 600)
        http = await stack.enter_async_context(gateway(client))
        for what, *request in (
            ("searches", "/v1/search", "query", 2.0),
            ("prompts", "/v1/prompt", "text", client.settings.hook_timeout),
        ):
            capacity = await _capacity(lambda request=request: ask(*request), seconds / 4)
            await eventually(lambda: drained(client), pause=0.2)
            began, asked = perf_counter(), []
            while (passed := perf_counter() - began) < seconds:
                while len(asked) < 3 * capacity * passed:
                    asked.append(asyncio.create_task(ask(*request)))
                await asyncio.sleep(0.005)
            ended, normal, in_a_row = perf_counter(), 0.0, 0
            while in_a_row < 10:
                sent = perf_counter()
                quick = (await ask(*request))[1] and perf_counter() - sent < 0.15
                normal, in_a_row = (normal, in_a_row + 1) if quick else (perf_counter() - ended, 0)
            rate = sum(answered for answered, _ in await asyncio.gather(*asked)) / seconds
            title = f"{what} answered in time at three times capacity"
            yield Row(title, rate, "/s", "capacity", capacity, at_least=0.8)
            yield Row(f"{what} back to normal after that", normal, "s", at_most=2)


async def _capacity(ask, seconds):
    """Full answers a second, with so few at once that none is hurried."""
    end = perf_counter() + seconds

    async def caller():
        full = 0
        while perf_counter() < end:
            full += (await ask())[1]
        return full

    return sum(await asyncio.gather(*(caller() for _ in range(6)))) / seconds


class _Labelling(GivenScores):
    """Also gives each session an intent and a skill, as the other two services would."""

    def __init__(self, settings, log):
        super().__init__(settings, log)
        chance, own = random.Random(0), self.spec.marks

        def marks(record, state):
            intent, skill = chance.randrange(20), int(chance.paretovariate(0.7)) % 140
            labels = [("intent", f"intent-{intent}"), ("skill", f"skill-{skill}")]
            return own(record, state)._replace(labels=labels)

        self.spec = replace(self.spec, marks=marks)


async def finding(bench):
    async def filled(sessions):
        client, chance = await stack.enter_async_context(bench.client()), random.Random(0)
        await client.log.store.connect()
        pipeline, now = bench.redis.redis.pipeline(transaction=False), int(time.time() * 1000)
        for number in range(sessions):
            event = TurnStopped(
                session_id=f"session-{number}",
                text="giving_up" if chance.random() < 0.1 else "plain",
                role="user",
                user_id=f"user-{number // 5}",
                agent_id=f"agent-{number % 5}",
                occurred=now - chance.randrange(6 * DAY_MS),
            )
            inbox = client.log.store.partition_for(event.session_id).inbox("turns")
            pipeline.xadd(inbox, {"data": encode(event)})
        pipeline.execute()
        async with working(_Labelling, client.settings):
            await eventually(lambda: drained(client), 600, pause=0.5)
        return await stack.enter_async_context(gateway(client))

    async with AsyncExitStack() as stack:
        gateways = [await filled(bench.scaled(100_000)), await filled(bench.scaled(1000))]
        for what, path in (
            ("a page of sessions", "/v1/sessions"),
            ("a page of troubled sessions", "/v1/sessions?troubled=true"),
            ("a week's report", "/v1/report"),
        ):
            sides = [http.call for http in gateways]
            many, few = map(statistics.median, await interleaved(sides, [path] * 100, 10))
            yield Row(f"{what} at 100,000 sessions, p50", many, "ms", "at 1,000", few, at_most=2)
