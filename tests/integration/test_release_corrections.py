"""The corrections that release 6b29e71 stored still answer. `release_corrections.py` made them."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from tests.support.redis_server import RedisServer
from tests.support.release_corrections import GIFT, VOUCHER
from tests.support.router import keys, router, settled
from tests.support.running import eventually, working
from turnstream.intent.worker import IntentService

STORED = Path(__file__).parents[1] / "data" / "corrections-6b29e71.rdb"


@pytest.fixture
def settings(settings, tmp_path):
    shutil.copy(STORED, tmp_path / "dump.rdb")
    with RedisServer(tmp_path) as server:
        yield replace(settings, redis_url=server.url, namespace="ts", partitions=None)


async def test_they_are_listed_answer_and_can_be_withdrawn_or_erased(client, settings):
    async def corrected(text):
        return (await client.intent(text, timeout=60)).engine == "correction"

    async def forgotten():
        return not await corrected(VOUCHER) and not await corrected(GIFT)

    listed = (await client.corrections()).corrections
    assert [(each.id, each.state, each.intent, each.skill, each.not_skill) for each in listed] == [
        (name, "in_force", "delivery", "track", "repay") for name in ("anns", "both")
    ]
    async with working(IntentService, settings), router(settings) as service:
        await settled(client, service)
        await eventually(lambda: corrected(VOUCHER))
        assert await corrected(GIFT) and keys(await client.search(VOUCHER)) == ["track"]
        await client.withdraw("both")
        await client.erase_user("ann")
        await eventually(forgotten)
        assert keys(await client.search(VOUCHER))[0] == "repay"
    assert (await client.corrections()).total == 0
    assert (await client.rebuild(verify=True)).differences == []
