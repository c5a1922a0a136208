"""Sends events while it harms replicas and Redis. `make chaos` runs it at length."""

import argparse
import asyncio
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from tests.chaos.checker import check
from tests.support import notes
from tests.support.redis_server import RedisServer
from tests.support.running import COMMAND, environment, eventually
from turnstream import Client
from turnstream.contract.emotion import TurnStopped
from turnstream.contract.errors import InboxFull, Unavailable
from turnstream.contract.intent import IntentRequest
from turnstream.contract.skills import Search
from turnstream.settings import Settings

SKILLS = Path(__file__).parents[2] / "examples" / "skills"
TEXTS = ["I am so sorry.", "太好了，成功了！", "my postgres query is slow", "写周报", "Done."]
SESSIONS = 40
# Requests get their longest duration, so that none is rightly dropped.
PATIENT = {"timeout_ms": 600_000}
LEASE_SECONDS = 1


class Kind(NamedTuple):
    service: str
    inbox: str
    command: list[str]
    event: Callable


def _worker(service, inbox, event):
    return Kind(service, inbox, [*COMMAND, "worker", service], event)


PRODUCT = (
    _worker("emotion", "turns", lambda text, **ids: TurnStopped(text=text, **ids)),
    _worker("skills", "queries", lambda text, **ids: Search(query=text, **ids, **PATIENT)),
    _worker("intent", "intents", lambda text, **ids: IntentRequest(text=text, **ids, **PATIENT)),
)
NOTES = Kind(
    "notes",
    "turns",
    [sys.executable, "-m", "tests.support.notes"],
    lambda text, **ids: notes.Note(text=text, number=len(text), **ids),
)
FAULTS = ("kill", "pause", "add", "remove", "kill_redis", "flush_scripts")


class Chaos:
    def __init__(self, folder, kinds, seed, replicas):
        self.folder, self.kinds, self.replicas = folder, kinds, replicas
        self.seed, self.random = seed, random.Random(seed)
        self.running = {kind.service: [] for kind in kinds}
        self.started = []
        self.accepted = defaultdict(list)
        self.faults = Counter()
        self.allowed = 0

    async def run(self, events, rounds):
        """Every fault strikes once a round, in a seeded order. Returns what the checker found."""
        with RedisServer(self.folder, durable=True) as self.redis:
            self.settings = Settings(redis_url=self.redis.url, home=self.folder)
            async with Client(settings=self.settings) as self.client:
                try:
                    return await self._run(events, rounds)
                finally:
                    for process in self.started:
                        process.kill()
                        process.wait()

    async def _run(self, events, rounds):
        await self.client.sync_catalog(SKILLS)
        for kind in self.kinds * self.replicas:
            self.start(kind)
        for kind in self.kinds:
            await self.serving(kind)
        each = events // SESSIONS
        senders = [asyncio.create_task(self.send(f"s/{n}:{{会话}}", each)) for n in range(SESSIONS)]
        plan = [fault for _ in range(rounds) for fault in self.random.sample(FAULTS, len(FAULTS))]
        for step, fault in enumerate(plan, 1):
            # Traffic is let out in step with the faults, so that each one strikes work in flight.
            before, self.allowed = self.sent, each * step // len(plan)
            halfway = (before + self.allowed * SESSIONS) // 2
            await eventually(lambda halfway=halfway: self.sent >= halfway)
            await getattr(self, fault)(self.random.choice(self.kinds))
            self.faults[fault] += 1
            await eventually(lambda: self.backlog_within(5000), 600)
        await asyncio.gather(*senders)
        await eventually(lambda: self.backlog_within(0), 600)
        specs = [notes.SPEC, *self.client.specs]
        letters = [f"dead letter: {letter.reason}" for letter in await self.client.dead_letters()]
        return letters + await check(self.client.log, specs, self.accepted)

    @property
    def sent(self):
        return sum(map(len, self.accepted.values()))

    async def backlog_within(self, most):
        return sum((await self.client.status()).backlog.values()) <= most

    async def send(self, session_id, events):
        choices = random.Random(f"{self.seed} {session_id}")
        for number in range(events):
            while number >= self.allowed:
                await asyncio.sleep(0.05)
            kind = choices.choice(self.kinds)
            event = kind.event(choices.choice(TEXTS), session_id=session_id, event_id=str(number))
            # Some are delivered twice, as a host that missed the answer would.
            for _ in range(2 if choices.random() < 0.05 else 1):
                await self.publish(kind, event)
            self.accepted[session_id, kind.service].append(event.event_id)

    async def publish(self, kind, event):
        while True:
            try:
                return await self.client.log.publisher.publish(kind.inbox, event)
            except (Unavailable, InboxFull):
                await asyncio.sleep(0.05)

    def start(self, kind):
        with (self.folder / "workers.log").open("a") as output:
            variables = environment(self.settings, lease_seconds=LEASE_SECONDS, threads=1)
            process = subprocess.Popen(kind.command, env=variables, stdout=output, stderr=output)
        self.started.append(process)
        self.running[kind.service].append(process)

    async def serving(self, kind):
        """One of the replicas that hold partitions: harming any other would prove nothing."""

        async def holders():
            replicas = await self.client.log.leases.replicas(kind.service)
            pids = {int(replica.id.split("-")[-2]) for replica in replicas if replica.partitions}
            return [process for process in self.running[kind.service] if process.pid in pids]

        return self.random.choice(await eventually(holders))

    async def end(self, kind, how):
        process = await self.serving(kind)
        process.send_signal(how)
        self.running[kind.service].remove(process)
        if len(self.running[kind.service]) < self.replicas:
            self.start(kind)

    async def kill(self, kind):
        await self.end(kind, signal.SIGKILL)

    async def remove(self, kind):
        await self.end(kind, signal.SIGTERM)

    async def add(self, kind):
        if len(self.running[kind.service]) <= self.replicas:
            self.start(kind)

    async def pause(self, kind):
        process = await self.serving(kind)
        process.send_signal(signal.SIGSTOP)
        # Past its lease, so that it wakes to find its work done by another.
        seconds = LEASE_SECONDS * self.random.uniform(1.5, 2.5)
        asyncio.get_running_loop().call_later(seconds, process.send_signal, signal.SIGCONT)
        await asyncio.sleep(LEASE_SECONDS)

    async def kill_redis(self, _):
        self.redis.kill()
        await asyncio.to_thread(self.redis.start)

    async def flush_scripts(self, _):
        self.redis.redis.script_flush()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--seed", type=int, default=1)
    arguments, started = parser.parse_args(), time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        chaos = Chaos(Path(folder), PRODUCT, arguments.seed, replicas=2)
        problems = asyncio.run(chaos.run(arguments.events, arguments.rounds))
    print(f"{chaos.sent:,} events in {time.monotonic() - started:.0f} s, {dict(chaos.faults)}")
    print("\n".join(problems) or "each is there exactly once and in order, and every fold agrees")
    sys.exit(bool(problems))


if __name__ == "__main__":
    main()
