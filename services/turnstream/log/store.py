"""The one door to Redis. It connects on first use, and reports every outage as `Unavailable`."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from time import monotonic
from typing import Any, NoReturn, TypeVar, cast

from redis.asyncio import Redis, RedisCluster
from redis.commands.core import AsyncScript
from redis.exceptions import NoPermissionError

from turnstream.contract.errors import Conflict, Unavailable
from turnstream.log import connection
from turnstream.log.keys import Keys, PartitionKeys, partition_of
from turnstream.log.script import Call, MoreKeys, script
from turnstream.machine.private_disk import full_disk
from turnstream.machine.running import DEFAULT_NAMESPACE, locate_redis
from turnstream.settings import Settings

T = TypeVar("T")

DEFAULT_PARTITIONS = 16
CALL_SECONDS = 5.0
_CALLS_AT_ONCE = 64
_PAGE = 2000
_SETTLE_SECONDS = 0.2


@script
def _on_each(*, keys: MoreKeys, command: str, words: Sequence[str | bytes | int]) -> list[Any]: ...


@script
def _read(*, keys: MoreKeys, commands: list[tuple[Any, ...]]) -> list[Any]: ...


class Store:
    """`keys`, `partitions` and `is_cluster` are known once `connect` has returned."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._redis: Redis | RedisCluster | None = None
        self._settled_at = 0.0
        self._nodes: dict[str, Redis] = {}
        self._scripts: dict[str, AsyncScript] = {}
        self._failed_over = asyncio.Event()
        self._connecting = asyncio.Lock()
        self._calls = asyncio.Semaphore(_CALLS_AT_ONCE)
        self.url = ""
        self.is_cluster = False
        self.keys = Keys(settings.namespace or DEFAULT_NAMESPACE)
        self.partitions: list[PartitionKeys] = []
        self.registered: set[str] = set()
        """The inboxes that Redis is known to list."""

    async def connect(self) -> Redis | RedisCluster:
        if self._redis is None:
            return await self.guard(self._open())
        if monotonic() - self._settled_at > _SETTLE_SECONDS:
            self._settled_at = monotonic()
            await self.guard(connection.cancellable(self._look_again(self._redis)))
        return self._redis

    async def _look_again(self, redis: Redis | RedisCluster) -> None:
        # A process that only reads would never be told that its server is no longer the master.
        if isinstance(redis, Redis) and (await redis.info("replication")).get("role") == "slave":
            await self._reconnect()
        await self._settle_partitions(redis)
        self.registered.clear()

    async def _reconnect(self) -> None:
        """After a failover, the URL names the new master, but open connections stay on the old."""
        self._failed_over.set()
        self._failed_over = asyncio.Event()
        for node in (self._redis, *self._nodes.values()):
            if isinstance(node, Redis):
                pool: Any = node.connection_pool
                await pool.update_active_connections_for_reconnect()
                await pool.disconnect(inuse_connections=False)

    async def until_failover(self) -> NoReturn:
        """For whoever keeps a connection of their own."""
        await self._failed_over.wait()
        raise Unavailable("Redis has failed over; try again")

    async def _open(self) -> Redis | RedisCluster:
        async with self._connecting:
            if self._redis is not None:
                return self._redis
            self.url, namespace = locate_redis(self.settings)
            self.keys = Keys(namespace)
            redis: Redis | RedisCluster = connection.open_node(self.url)
            try:
                info = await redis.info()
                require_recent(info)
                if info.get("cluster_enabled"):
                    await redis.aclose()
                    redis = connection.open_cluster(self.url)
                await self._await_partitions(redis)
                await self._settle_partitions(redis)
            except BaseException:
                await redis.aclose()
                raise
            self._redis, self.is_cluster = redis, isinstance(redis, RedisCluster)
            return redis

    async def _await_partitions(self, redis: Any) -> None:
        """Redis may just have been emptied, under workers that are about to restate their count."""
        if not self.settings.partitions and not await redis.exists(self.keys.shared("partitions")):
            await asyncio.sleep(4 * _SETTLE_SECONDS)

    async def _settle_partitions(self, redis: Any) -> None:
        self._settled_at, wanted = monotonic(), self.settings.partitions
        key = self.keys.shared("partitions")
        own = wanted or len(self.partitions) or DEFAULT_PARTITIONS
        if (found := await redis.get(key)) is None:
            # The first process to start fixes the number, even on a Redis that is full.
            fix = _on_each(keys=[key], command="SET", words=[own, "NX", "GET"])
            (found,) = await redis.eval(fix.source, 1, key, *fix.arguments)
        stored = int(found or own)
        if wanted not in (None, stored):
            self._settled_at = 0.0
            raise Conflict(
                f"`partitions` is {wanted}, but this Redis holds {stored}; set it to {stored}, "
                "or export and import into a new namespace",
                code="partitions_differ",
            )
        if len(self.partitions) != stored or self._redis is None:
            self.partitions = [self.keys.partition(number) for number in range(stored)]

    async def shared_keys(self, *names: str) -> list[str]:
        await self.connect()
        return list(map(self.keys.shared, names))

    async def every_partition(self) -> list[PartitionKeys]:
        await self.connect()
        return self.partitions

    async def home_of(self, stream_id: str) -> PartitionKeys:
        await self.connect()
        return self.partition_for(stream_id)

    def partition_for(self, stream_id: str) -> PartitionKeys:
        return self.partitions[partition_of(stream_id, len(self.partitions))]

    async def guard(self, work: Awaitable[T], seconds: float = CALL_SECONDS) -> T:
        """Bound direct use of a connection in time, and translate its outages."""
        try:
            async with asyncio.timeout(seconds):
                return await work
        except Exception as error:
            if connection.is_demotion(error):
                await self._reconnect()
            if connection.is_outage(error):
                if cause := full_disk(self.settings.home, self.url):
                    raise Unavailable(cause, code="disk_full") from None
                raise connection.describe_outage(error, self.url) from None
            raise

    async def call(self, *command: Any) -> Any:
        """One command. Replies are shaped as redis-py shapes them, with bytes for strings."""
        return await self.guard(self._send(lambda redis: redis.execute_command(*command)))

    async def each(self, keys: Sequence[str], command: str, *words: str | bytes | int) -> list[Any]:
        """A command on each of some keys of one slot, in one round trip, even if Redis is full."""
        return await self.eval(_on_each(keys=keys, command=command, words=words))

    async def read(self, commands: Iterable[tuple[Any, ...]]) -> list[Any]:
        """Commands on one key each, of one slot, as of one instant. A hash comes as a flat list."""
        keys, rest = [], []
        for name, key, *words in commands:
            keys.append(key)
            rest.append((name, *words))
        return await self.eval(_read(keys=keys, commands=rest)) if keys else []

    async def eval(self, call: Call[T]) -> T:
        source, keys, arguments = call

        async def run(redis: Any) -> Any:
            if source not in self._scripts:
                self._scripts[source] = redis.register_script(source)
            try:
                return await self._scripts[source](keys, arguments)
            except NoPermissionError as error:
                if "script|load" not in str(error):
                    raise
                # An ACL need not allow SCRIPT LOAD, since EVAL also leaves the script loaded.
                return await redis.eval(source, len(keys), *keys, *arguments)

        return cast(T, await self.guard(self._send(run)))

    async def _send(self, command: Callable[[Any], Awaitable[Any]]) -> Any:
        redis = self._redis or await self._open()
        async with self._calls:
            reply = command(redis)
            return await (connection.cancellable(reply) if self.is_cluster else reply)

    async def now_ms(self) -> int:
        node = await self.node_for(*await self.shared_keys("partitions"))
        seconds, microseconds = await self.guard(node.time())
        return int(seconds * 1000 + microseconds // 1000)

    async def servers(self) -> dict[str, Redis]:
        """By address: the one server, or the masters that hold this namespace's keys."""
        keys = [*await self.shared_keys("partitions"), *(keys.sessions for keys in self.partitions)]
        nodes = [await self.node_for(key) for key in keys]
        return {connection.address_of(node): node for node in nodes}

    async def server_facts(self) -> dict[str, dict[str, Any]]:
        """Each server's INFO."""
        servers = await self.servers()
        return {name: await self.guard(node.info()) for name, node in servers.items()}

    async def node_for(self, key: str) -> Redis:
        """The server that holds `key`, for what must stay on one connection."""
        redis = await self.connect()
        if isinstance(redis, Redis):
            return redis
        # A routed command first, so that a moved slot or a failover is known.
        await self.call("EXISTS", key)
        node = redis.get_node_from_key(key)
        if node is None:
            raise Unavailable("the Redis Cluster has no node for a slot; try again")
        if node.name not in self._nodes:
            self._nodes[node.name] = connection.open_node(self.url, host=node.host, port=node.port)
        return self._nodes[node.name]

    async def scan(self, prefix: str) -> AsyncIterator[str]:
        """Keys that start with `prefix`, which names one slot and holds no user text."""
        node, cursor = await self.node_for(prefix), 0
        while True:
            page: Any = await self.guard(node.scan(cursor, match=prefix + "*", count=_PAGE))
            cursor, keys = page
            for key in keys:
                yield key.decode()
            if not cursor:
                return

    async def members(self, key: str) -> AsyncIterator[str]:
        """Those of a sorted set, in pieces."""
        place = 0
        while page := await self.call("ZRANGE", key, place, place + _PAGE - 1):
            for member in page:
                yield member.decode()
            place += len(page)

    async def close(self) -> None:
        for redis in filter(None, [self._redis, *self._nodes.values()]):
            await redis.aclose()
        self._redis, self._nodes, self._scripts = None, {}, {}


def require_recent(info: dict[str, Any]) -> None:
    """Scripts with flags came with 7.0."""
    version = str(info["redis_version"])
    if int(version.split(".")[0]) < 7:
        raise Conflict(f"this Redis is {version}; upgrade to 7.0 or later", code="redis_too_old")
