"""Your own FastStream subscriber on the feed. It prints each session that becomes troubled.

With `turnstream up` running, or TURNSTREAM_REDIS_URL set: python examples/feed_subscriber.py
"""

import asyncio
import json
import socket

from faststream import AckPolicy, FastStream
from faststream.redis import RedisBroker, StreamSub

from turnstream import Client

GROUP = "my-alerts"


async def on_record(entry: dict[str, str]) -> None:
    """It may be called twice for one record, so make what it does safe to repeat."""
    if "trouble" in entry:
        reasons = json.loads(entry["trouble"])["reasons"]
        print(f"{entry['session_id']} is troubled: {', '.join(reasons)}", flush=True)


async def as_text(message) -> dict[str, str]:
    """The entry's fields: `session_id`, `service`, `data` (the record) and perhaps `trouble`."""
    return {name.decode(): value.decode() for name, value in message.raw_message["data"].items()}


async def main() -> None:
    async with Client() as client:
        feed = await client.feed_streams()
    # For Redis Cluster, use faststream.redis.RedisClusterBroker.
    broker = RedisBroker(feed.redis_url, logger=None)
    member = {"group": GROUP, "consumer": socket.gethostname(), "polling_interval": 1000}
    for key in feed.keys:
        # One subscriber reads what is new. The other claims what failed, or what a crash left.
        for stream in (StreamSub(key, **member), StreamSub(key, **member, min_idle_time=30_000)):
            subscriber = broker.subscriber(
                stream=stream, decoder=as_text, ack_policy=AckPolicy.NACK_ON_ERROR
            )
            subscriber(on_record)
    app = FastStream(broker, logger=None)
    app.after_startup(lambda: print("listening", flush=True))
    await app.run()


if __name__ == "__main__":
    asyncio.run(main())
