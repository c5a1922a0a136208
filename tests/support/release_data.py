"""Has a release write a small data folder, and notes what it answered about it.

With that release's `services` on PYTHONPATH: `python -m tests.support.release_data FOLDER`.
"""

import asyncio
import shutil
import sys
import tempfile
import time
from pathlib import Path

import msgspec

from tests.support.redis_server import RedisServer
from tests.support.running import eventually, up
from turnstream import Client
from turnstream.settings import Settings

SESSION, TEACHER = "会话/1", "teacher"
TAUGHT_QUERY, TAUGHT_SKILL = "do the usual Friday zorblat for Marguerite", "release-notes"
SKILLS = Path(__file__).parents[2] / "examples" / "skills"
INTENTS = """
[intents.refund]
description = "The user wants money back."
keywords = ["refund", "退款"]
"""


async def use(client):
    await client.score_turn(SESSION, "你把我的文件全删了，气死我了！", role="user", turn=1)
    await client.score_turn(SESSION, "I am so sorry, that failed.", turn=1, event_id="first")
    await client.intent("请退款", session_id=SESSION)
    await client.search("my postgres query is slow", session_id=SESSION, agent_id="ops")
    await client.load("slow-query", session_id=SESSION, agent_id="ops")
    await client.use("slow-query", session_id=SESSION, agent_id="ops")
    await client.fork(SESSION, "child")
    for ending in ("", " please", " now"):
        found = await client.search(TAUGHT_QUERY + ending, session_id=TEACHER)
        await client.load(TAUGHT_SKILL, session_id=TEACHER, search_id=found.search_id)
    found = await client.search("写周报")
    await client.load("周报", search_id=found.search_id)
    plan = await client.plan("ops", profile="tunes slow databases", group="dba")
    await client.acknowledge("ops", plan.plan_id)
    # Enough records for a snapshot.
    for _ in range(70):
        await client.intent("refund", session_id="long")
    await client.log.publisher.add("turns", SESSION, b'{"session_id": "%s"}' % SESSION.encode())
    await eventually(client.dead_letters)
    ids = [each.session_id for each in await client.sessions()]
    return {
        "sessions": await client.sessions(),
        "views": {each: await client.session(each) for each in ids},
        "records": {each: await client.records(each) for each in (SESSION, "child")},
        "totals": (await client.catalog_items()).totals,
        "dead_letters": await client.dead_letters(),
    }


async def use_stack(stack):
    async with stack.client() as client:
        return await use(client)


async def leave_a_turn_waiting(url):
    async with Client(url) as client:
        await client.publish_turn(SESSION, "It works now. Wonderful!", event_id="waiting")


def main(target):
    with tempfile.TemporaryDirectory() as folder:
        home, intents = Path(folder, "home"), Path(folder, "intents.toml")
        intents.write_text(INTENTS, "utf-8")
        shutil.copytree(SKILLS, Path(folder, "skills"))
        settings = Settings(home=home, partitions=4)
        with up(settings, "--skills", Path(folder, "skills"), "--intents", intents) as stack:
            answers = asyncio.run(use_stack(stack))
        with RedisServer(home / "redis", durable=True) as server:
            asyncio.run(leave_a_turn_waiting(server.url))
            # Dead letters and remembered ids would otherwise expire while the folder lies in git.
            for key in server.redis.scan_iter():
                server.redis.persist(key)
            server.redis.bgrewriteaof()
            while server.redis.info()["aof_rewrite_in_progress"]:
                time.sleep(0.05)
        shutil.copytree(home / "redis" / "appendonlydir", target / "appendonlydir")
    (target / "answers.json").write_bytes(msgspec.json.encode(answers) + b"\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
