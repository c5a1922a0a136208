"""Sends events while it harms replicas and Redis. `make chaos` runs it at length."""

import argparse
import asyncio
import logging
import random
import sys
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import uvloop

from tests.chaos import traffic
from tests.chaos.checker import LATE, History, check
from tests.chaos.faults import TO_PROCESSES, Faults
from tests.support.maintenance import NotesClient, days_ago
from tests.support.receiver import Receiver
from tests.support.redis_server import RedisServer
from tests.support.running import COMMAND, eventually
from turnstream import Client
from turnstream.contract.codec import encode
from turnstream.contract.errors import InboxFull, Unavailable
from turnstream.log.commit import DAY_MS
from turnstream.settings import Settings

logger = logging.getLogger(__name__)

SKILLS = Path(__file__).parents[2] / "examples" / "skills"
SENDERS, PARTITIONS = 40, 6
DAYS = 90
"""The events' `occurred` times are spread over this many days, so that retention has work."""
DELIVERED = ("searched", "skill_corrected", "rated")


class Pipeline(NamedTuple):
    client: type
    commands: dict
    faults: tuple
    light: list
    heavy: list


PRODUCT = Pipeline(
    Client,
    {name: [*COMMAND, "worker", name] for name in ("emotion", "skills", "intent", "relay")},
    (*TO_PROCESSES, "rebuild_twice", "kill_erase"),
    traffic.WITHOUT_A_MODEL,
    traffic.WITH_A_MODEL,
)
NOTES = Pipeline(
    NotesClient,
    {"notes": [sys.executable, "-m", "tests.support.notes"]},
    (*TO_PROCESSES, "rebuild_twice"),
    traffic.NOTES,
    traffic.NOTES,
)


class Chaos:
    def __init__(self, folder, pipeline, seed, replicas, model_share=0.5):
        self.folder, self.pipeline, self.replicas = folder, pipeline, replicas
        self.seed, self.random, self.model_share = seed, random.Random(seed), model_share
        self.accepted = defaultdict(list)
        self.struck = Counter()
        self.progress = [0] * SENDERS
        self.allowed, self.let_out = 0, asyncio.Event()

    async def run(self, events, rounds):
        """Every fault strikes once a round, in a seeded order. Returns what the checker found."""
        self.each, self.began = events // SENDERS, days_ago(DAYS + 1)
        with RedisServer(self.folder, durable=True) as redis, Receiver() as self.receiver:
            settings = Settings(redis_url=redis.url, home=self.folder, partitions=PARTITIONS)
            webhooks = encode([self.receiver.webhook(*DELIVERED)]).decode()
            async with self.pipeline.client(settings=settings) as self.client:
                self.history = History(self.client, DELIVERED)
                self.faults = Faults(
                    self.client,
                    redis,
                    self.pipeline.commands,
                    self.replicas,
                    self.random,
                    webhooks=webhooks,
                )
                try:
                    return await self._run(rounds)
                finally:
                    self.faults.end_all()

    async def _run(self, rounds):
        services, faults = list(self.pipeline.commands), self.pipeline.faults
        await self.client.sync_catalog(SKILLS)
        for service in services * self.replicas:
            self.faults.start(service)
        for service in services:
            await self.faults.serving(service)
        plan = [fault for _ in range(rounds) for fault in self.random.sample(faults, len(faults))]
        async with asyncio.TaskGroup() as tasks:
            chores = [tasks.create_task(each) for each in (self.history.follow(), self.keep_tidy())]
            senders = [tasks.create_task(self.send(sender)) for sender in range(SENDERS)]
            for step, fault in enumerate(plan, 1):
                await self.strike(
                    fault, self.random.choice(services), self.each * step // len(plan)
                )
            await asyncio.gather(*senders)
            await eventually(lambda: self.backlog_within(0), 600)
            mended = [key for keys in await asyncio.gather(*self.faults.rebuilds) for key in keys]
            for chore in chores:
                chore.cancel()
        problems = [f"a rebuild changed {key}" for key in mended]
        await eventually(self.settled, 600, pause=0.5)
        problems += await check(self.client, self.accepted, self.history, self.cutoff)
        return problems + await self.undelivered()

    async def strike(self, fault, service, allowed):
        # Traffic is let out in step with the faults, so that each one strikes work in flight.
        halfway, self.allowed = (self.sent + allowed * SENDERS) // 2, allowed
        self.let_out.set()
        self.let_out.clear()
        await eventually(lambda: self.sent >= halfway, 1800)
        await getattr(self.faults, fault)(service)
        self.struck[fault] += 1
        logger.info("%s events sent: %s (%s)", f"{self.sent:,}", fault, service)
        await eventually(lambda: self.backlog_within(5000), 600, pause=0.2)

    @property
    def sent(self):
        return sum(self.progress)

    async def backlog_within(self, most):
        return sum((await self.client.status()).backlog.values()) <= most

    def occurred(self, number):
        return self.began + int(number * DAYS * DAY_MS / self.each)

    async def send(self, sender):
        choices = random.Random(f"{self.seed} {sender}")
        for number in range(self.each):
            while number >= self.allowed:
                await self.let_out.wait()
            # Most sessions never end. The others do, and retention then removes them whole.
            start = LATE if sender % 8 == 1 else "s/"
            session_id = f"{start}{sender}:{{会话}}/{0 if sender % 4 else 8 * number // self.each}"
            late = start == LATE and number > self.each // 5 and choices.random() < 0.2
            heavy = choices.random() < self.model_share
            kind = choices.choice(self.pipeline.heavy if heavy else self.pipeline.light)
            ids = {
                "session_id": session_id,
                "event_id": str(number),
                "occurred": self.occurred(number - late * self.each // 10),
            }
            for service in kind.services:
                self.history.unseen[session_id, service, str(number)] = number
                self.accepted[session_id, service].append(str(number))
            text = choices.choice(traffic.TEXTS)
            if kind is traffic.CONVERSATION:
                text, ids = self.next_exchange(f"{traffic.CHATS}{sender}")
            # Some are delivered twice, as a host that missed the answer would.
            for _ in range(2 if choices.random() < 0.05 else 1):
                await self.until_accepted(kind, text, ids)
            self.progress[sender] += 1

    def next_exchange(self, session_id):
        """The whole conversation so far, which adds two turns and one intent."""
        intents = self.accepted[session_id, "intent"]
        messages = [each for n in range(len(intents) + 1) for each in traffic.exchange(n)]
        intents.append(len(intents) + 1)
        self.accepted[session_id, "emotion"] += [len(messages[n]["content"]) for n in (-4, -1)]
        return messages, {"session_id": session_id}

    async def until_accepted(self, kind, text, ids):
        while True:
            try:
                return await kind.send(self.client, text, **ids)
            except (Unavailable, InboxFull):
                await asyncio.sleep(0.05)

    async def keep_tidy(self):
        while True:
            with suppress(Unavailable):
                await self.tidy()
            await asyncio.sleep(1)

    async def tidy(self):
        """The cutoff stays behind what the feed has shown, so no session ends while in use."""
        shown = min([*self.progress, *self.history.unseen.values()])
        # Half a step off, so that the time that passes during the call makes no difference.
        self.cutoff = self.occurred(shown - self.each // 20 - 2.5)
        settings = replace(
            self.client.settings, retention_days=(days_ago(0) - self.cutoff) / DAY_MS
        )
        async with self.pipeline.client(settings=settings) as client:
            await client.tidy()

    async def settled(self):
        """Until retention and erasures, which give way to a dead owner's lock, are through."""
        while await self.history.read():
            pass
        await self.tidy()
        store = self.client.log.store
        for keys in store.partitions:
            due = await store.call("ZRANGE", keys.oldest, "-inf", self.cutoff, "BYSCORE")
            if due or await store.call("EXISTS", keys.erase_requests):
                return False
        return True

    async def undelivered(self):
        def taken():
            return [request.data for request in self.receiver.taken]

        def missing():
            return self.history.to_deliver - {(data["session_id"], data["id"]) for data in taken()}

        with suppress(AssertionError):
            await eventually(lambda: not missing(), pause=0.5)
        problems = [f"the relay never delivered {len(missing())} records"] if missing() else []
        return problems + ["history fired a webhook"] * any(data.get("past") for data in taken())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=6)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument(
        "--model-events",
        type=int,
        default=10_000,
        help="about how many of them are prompts, feedback, or texts that a model must read",
    )
    arguments, started = parser.parse_args(), time.monotonic()
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%X")
    logger.setLevel(logging.INFO)
    share = arguments.model_events / arguments.events
    with tempfile.TemporaryDirectory() as folder:
        chaos = Chaos(Path(folder), PRODUCT, arguments.seed, replicas=2, model_share=share)
        problems = uvloop.run(chaos.run(arguments.events, arguments.rounds))
    print(f"{chaos.sent:,} events in {time.monotonic() - started:.0f} s, {dict(chaos.struck)}")
    print(f"{len(chaos.history.to_deliver):,} records were due at the webhook")
    print("\n".join(problems) or "each is there exactly once and in order, and every fold agrees")
    sys.exit(bool(problems))


if __name__ == "__main__":
    main()
