"""Has release 6b29e71 store summaries, a report and what retention leaves, and export them.

In a checkout of that release, with this file copied in: `python -m tests.support.release_summaries
FOLDER`.
"""

import asyncio
import shutil
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import msgspec

from tests.support.given_scores import GivenScores
from tests.support.redis_server import RedisServer
from tests.support.running import working
from turnstream import Client
from turnstream.intent.worker import IntentService
from turnstream.settings import Settings

DAY_MS, HOUR_MS = 86_400_000, 3_600_000
# Each is a session, how many days ago, and what its user said.
SAID = [
    ("gone", 50, "giving_up"),
    ("trimmed", 40, "send an email"),
    ("trimmed", 40, "wants_human"),
    ("trimmed", 2, "send an email"),
    ("resumed", 6, "plain"),
    ("resumed", 2, "plain"),
    ("thanked", 4, "send an email"),
    ("thanked", 4, "giving_up"),
    ("thanked", 4, "thanks"),
]


async def use(settings, target):
    today = int(time.time() * 1000) // DAY_MS * DAY_MS
    async with Client(settings=settings) as client:
        async with working(GivenScores, settings), working(IntentService, settings):
            for turn, (session_id, days, text) in enumerate(SAID):
                # Already the next day in Shanghai.
                occurred = today - days * DAY_MS + 17 * HOUR_MS + turn
                told = {"turn": turn, "occurred": occurred, "agent_id": "a", "tags": ("v1",)}
                await client.score_turn(session_id, text, role="user", **told)
                await client.intent(text, session_id=session_id, timeout=60, **told)
        async with Client(settings=replace(settings, retention_days=30)) as tidying:
            await tidying.tidy()
        await client.fork("trimmed", "child")
        with (target / "export.jsonl").open("wb") as output:
            await client.export_to(output)
        answers = {"report": await client.report(60), "sessions": await client.sessions()}
    (target / "answers.json").write_bytes(msgspec.json.encode(answers) + b"\n")


def main(target):
    with tempfile.TemporaryDirectory() as folder, RedisServer(Path(folder)) as server:
        asyncio.run(use(Settings(redis_url=server.url, home=Path(folder), partitions=2), target))
        for key in server.redis.scan_iter("ts:{shared}:*"):
            if key not in (b"ts:{shared}:partitions", b"ts:{shared}:inboxes"):
                server.redis.delete(key)
        server.redis.save()
        shutil.copy(Path(folder, "dump.rdb"), target)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
