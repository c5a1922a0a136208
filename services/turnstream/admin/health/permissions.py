"""Every command that turnstream sends to Redis, and which of them a user is denied."""

from typing import Any

from redis.asyncio import Redis
from redis.exceptions import NoPermissionError

from turnstream.log.keys import Keys
from turnstream.log.script import script

# Each is a whole call, since Redis judges a command together with its keys and channel.
_NEEDED_BY_RELAY = (
    *("XGROUP|CREATE key 1 0", "XREADGROUP GROUP 1 1 STREAMS key 0", "XINFO|GROUPS key"),
    *("XACK key 1 1", "XPENDING key 1", "XCLAIM key 1 1 0 1"),
)
_NEEDED = (
    *("PING", "INFO", "TIME", "WAIT 1 1", "SCAN 0", "EVAL 1 0", "EVALSHA 1 0"),
    *("SUBSCRIBE channel", "PUBLISH channel 1"),
    *("EXISTS key", "TYPE key", "DEL key", "UNLINK key", "RENAME key key"),
    *("EXPIRE key 1", "PEXPIRE key 1", "PERSIST key"),
    *("GET key", "SET key 1", "MGET key", "MSET key 1"),
    *("HGET key 1", "HMGET key 1", "HGETALL key", "HDEL key 1"),
    *("HSET key 1 1", "HSETNX key 1 1", "HINCRBY key 1 1"),
    *("SADD key 1", "SREM key 1", "SMEMBERS key"),
    *("ZADD key 1 1", "ZREM key 1", "ZSCORE key 1", "ZRANGE key 0 1", "ZRANGEBYSCORE key 0 1"),
    *("XADD key * 1 1", "XDEL key 1", "XTRIM key MAXLEN 1", "XLEN key"),
    *("XRANGE key - +", "XREVRANGE key + -", "XREAD STREAMS key 0", "XINFO|STREAM key"),
    *_NEEDED_BY_RELAY,
)
_NEEDED_BY_CLUSTER = ("CLUSTER|SLOTS", "COMMAND", "ASKING")


@script
def _check_permissions(*, calls: list[str]) -> list[int]:
    """Each call is one string of words. Returns 1 for each that this user may make."""


def needed_rules(*, cluster: bool) -> list[str]:
    """As `ACL SETUSER` takes them."""
    return [_rule(call) for call in _calls(cluster)]


async def missing_rules(node: Redis, keys: Keys, *, cluster: bool) -> list[str]:
    """What `ACL SETUSER` would have to add. Nothing is written to find out."""
    places = {"channel": keys.reply_channel("any"), "key": keys.shared("partitions")}
    elsewhere = {**places, "key": keys.partition(0).sessions}
    calls = [_filled(call, names) for names in (places, elsewhere) for call in _calls(cluster)]
    check = _check_permissions(calls=calls)
    try:
        redis: Any = node
        verdicts = await redis.eval(check.source, 0, *check.arguments)
    except NoPermissionError:
        return ["+eval"]
    denied = {call for call, ok in zip(_calls(cluster) * 2, verdicts, strict=True) if not ok}
    missing = []
    # Where every command on a key or a channel is denied, the pattern is what lacks.
    patterns = {"key": f"~{keys.namespace}:*", "channel": f"&{keys.reply_channel('*')}"}
    for place, pattern in patterns.items():
        if denied >= (group := {call for call in _NEEDED if place in call.split()}):
            missing.append(pattern)
            denied -= group
    return missing + sorted(map(_rule, denied))


def _calls(cluster: bool) -> tuple[str, ...]:
    return (*_NEEDED, *_NEEDED_BY_CLUSTER) if cluster else _NEEDED


def _filled(call: str, places: dict[str, str]) -> str:
    return " ".join(places.get(word, word) for word in call.replace("|", " ").split())


def _rule(call: str) -> str:
    return f"+{call.split()[0].lower()}"


RELAY_RULES = frozenset(map(_rule, _NEEDED_BY_RELAY))
