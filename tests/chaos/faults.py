"""The processes of a chaos run, and the harm that is done to them."""

import asyncio
import signal
import subprocess
from contextlib import suppress
from functools import partial

from tests.chaos.checker import ERASED
from tests.support.running import COMMAND, environment, eventually
from turnstream.contract.codec import encode
from turnstream.contract.errors import Unavailable
from turnstream.log.erasures import Target
from turnstream.log.maintenance import locked

LEASE_SECONDS = 1
TO_PROCESSES = ("kill", "pause", "add", "remove", "kill_redis", "flush_scripts")


class Faults:
    def __init__(self, client, redis, commands, replicas, random, **settings):
        """`commands` start each service's worker, with these further `settings`."""
        self.client, self.redis, self.random = client, redis, random
        self.commands, self.replicas, self.settings = commands, replicas, settings
        self.running = {service: [] for service in commands}
        self.started, self.rebuilds = [], []

    def spawn(self, command):
        settings = self.client.settings
        variables = environment(settings, lease_seconds=LEASE_SECONDS, threads=1, **self.settings)
        with (settings.home / "workers.log").open("a") as output:
            self.started.append(
                subprocess.Popen(command, env=variables, stdout=output, stderr=output)
            )
        return self.started[-1]

    def start(self, service):
        self.running[service].append(self.spawn(self.commands[service]))

    def end_all(self):
        for process in self.started:
            process.kill()
            process.wait()

    async def serving(self, service):
        """One of the replicas that hold partitions: harming any other would prove nothing."""

        async def holders():
            replicas = await self.client.log.leases.replicas(service)
            pids = {int(replica.id.split("-")[-2]) for replica in replicas if replica.partitions}
            return [process for process in self.running[service] if process.pid in pids]

        return self.random.choice(await eventually(holders, 600))

    async def _end(self, service, how):
        process = await self.serving(service)
        process.send_signal(how)
        self.running[service].remove(process)
        if len(self.running[service]) < self.replicas:
            self.start(service)

    async def kill(self, service):
        await self._end(service, signal.SIGKILL)

    async def remove(self, service):
        await self._end(service, signal.SIGTERM)

    async def add(self, service):
        if len(self.running[service]) <= self.replicas:
            self.start(service)

    async def pause(self, service):
        process = await self.serving(service)
        process.send_signal(signal.SIGSTOP)
        # Past its lease, so that it wakes to find its work done by another.
        seconds = LEASE_SECONDS * self.random.uniform(1.5, 2.5)
        asyncio.get_running_loop().call_later(seconds, process.send_signal, signal.SIGCONT)
        await asyncio.sleep(LEASE_SECONDS)

    async def kill_redis(self, _):
        self.redis.kill()
        await asyncio.to_thread(self.redis.start)

    async def flush_scripts(self, _):
        await asyncio.to_thread(self.redis.redis.script_flush)

    async def rebuild_twice(self, _):
        """They run on into the next faults. Nothing is wrong, so neither may mend anything."""

        async def rebuild():
            with suppress(Unavailable):
                return (await self.client.rebuild()).differences
            return []

        self.rebuilds += [asyncio.create_task(rebuild()) for _ in range(2)]

    async def kill_erase(self, _):
        """Kills `session erase` just after it has begun, and leaves the rest to `tidy`."""
        client, store = self.client, self.client.log.store
        session_id = f"{ERASED}{len(self.started)}"
        keys = store.partition_for(session_id)
        turns = (partial(client.publish_turn, session_id, "", event_id=str(n)) for n in range(150))
        await asyncio.gather(*map(eventually, turns))
        await eventually(lambda: client.rate(session_id, "bad", event_id="rating"))
        malformed = encode({"session_id": session_id})
        await eventually(lambda: client.log.publisher.add("turns", session_id, malformed))

        async def is_dead():
            return session_id in [letter.session_id for letter in await client.dead_letters()]

        async def has_begun():
            requests = await store.call("SMEMBERS", keys.erase_requests)
            return encode(Target("session", session_id)) in requests

        await eventually(is_dead, 600)
        # Held up by the lock, it is caught however fast it would have been.
        async with locked(store, keys):
            erasing = self.spawn([*COMMAND, "session", "erase", session_id])
            await eventually(has_begun, 600)
        await asyncio.sleep(self.random.uniform(0, 0.04))
        erasing.kill()
