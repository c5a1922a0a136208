"""Has release 6b29e71 store corrections of intents and of skills.

In a checkout of that release: `python -m tests.support.release_corrections FILE`, with this file
copied in.
"""

import asyncio
import shutil
import sys
import tempfile
from pathlib import Path

from tests.support.intents import SHOP_RULES
from tests.support.redis_server import RedisServer
from tests.support.router import router
from tests.support.running import working
from turnstream import Client
from turnstream.intent.worker import IntentService
from turnstream.settings import Settings

VOUCHER, GIFT = "where is my refund voucher", "帮我把礼物包起来"


async def use(settings, skills):
    for name, about in {"track": "Find a parcel", "repay": "Give a refund"}.items():
        (skills / name).mkdir(parents=True)
        (skills / name / "SKILL.md").write_text(f"---\ndescription: {about}\n---\n")
    async with Client(settings=settings) as client:
        await client.sync_catalog(skills)
        await client.sync_intents(SHOP_RULES)
        async with working(IntentService, settings), router(settings):
            both = {"intent": "delivery", "skill": "track", "not_skill": "repay"}
            await client.feedback(VOUCHER, event_id="both", session_id="s", turn=1, **both)
            await client.feedback(GIFT, event_id="anns", user_id="ann", **both)
            await client.feedback("never mind", event_id="withdrawn", **both)
            await client.withdraw("withdrawn")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name, RedisServer(folder := Path(name)) as server:
        asyncio.run(use(Settings(redis_url=server.url, home=folder, partitions=2), folder / "x"))
        server.redis.save()
        shutil.copy(folder / "dump.rdb", sys.argv[1])
