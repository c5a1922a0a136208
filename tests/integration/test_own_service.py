"""The example service, beside processes that know it and processes that do not."""

import asyncio
import io
from dataclasses import replace

import pytest

from examples.contacts import PATTERNS, SERVICE
from tests.support.given_scores import GivenScores
from tests.support.running import eventually, gateway, process, working
from turnstream import Client
from turnstream.contract.errors import InboxFull, InvalidInput

NAMED = "examples.contacts:SERVICE"


@pytest.fixture
async def knowing(settings):
    async with Client(settings=replace(settings, services=(NAMED,))) as client:
        yield client


@pytest.fixture
async def flagged(knowing):
    settings = knowing.settings
    await knowing.publish_turn("a", "Write to ada@example.org, or call +44 20 7946 0958.")
    await knowing.publish_turn("a", "Nothing here.")
    await knowing.publish_turn("b", "我的手机是13800138000", role="user")

    async def done():
        return not any((await knowing.status()).backlog.values())

    async with working(SERVICE.worker, settings), working(GivenScores, settings):
        await eventually(done)


def found(client):
    return client.counters("contacts:found")


@pytest.mark.parametrize("text", ["on 2026-12-26 at 10:30", "id 1798288772184", "npm i vue@3.4.21"])
def test_dates_ids_and_versions_are_not_contacts(text):
    assert not any(pattern.search(text) for pattern in PATTERNS.values())


async def test_it_sees_published_turns_and_shows_in_the_session_view(flagged, knowing):
    async with gateway(knowing.settings) as http:
        view = (await http.get("/v1/sessions/a")).json()
        metrics = (await http.get("/metrics")).text
    assert view["services"] == {"contacts": {"email": 1, "phone": 1}}
    assert view["emotion"]["turns"] == 2
    assert 'turnstream_backlog_events{inbox="contacts"} 0' in metrics
    assert await found(knowing) == {"email": 1, "phone": 2}


async def test_its_reason_makes_a_session_troubled_and_outlasts_a_strangers_rebuild(
    flagged, knowing, client
):
    await client.rebuild()
    (row,) = (await client.find_sessions(troubled=True, reason="leaked_contact")).sessions
    assert (row.session_id, row.trouble) == ("a", 0.84)
    assert (await knowing.rebuild(verify=True)).differences == []


async def test_status_waits_for_its_worker_which_the_command_starts(knowing, client):
    await knowing.publish_turn("a", "ada@example.org")
    assert any(
        "turnstream worker contacts" in line for line in (await knowing.status()).waiting_for
    )
    assert (await client.status()).backlog["contacts"] == 1
    with process(knowing.settings, "worker", "contacts", services=NAMED):
        await eventually(lambda: found(knowing))


async def test_a_turn_reaches_every_subscriber_or_none(knowing):
    async with Client(settings=replace(knowing.settings, inbox_limit=1)) as client:
        await client.log.publisher.add("contacts", "a", b"{}")
        with pytest.raises(InboxFull, match="contacts inbox"):
            await client.publish_turn("a", "hello")
        assert (await client.status()).backlog["turns"] == 0


async def test_a_process_that_does_not_know_it_keeps_its_counters_right(flagged, knowing, client):
    assert (await client.rebuild()).differences == []
    assert await found(client) == {"email": 1, "phone": 2}
    await knowing.publish_turn("a", "still waiting: ada@example.org")
    assert (await client.erase("a")).waiting_events == 2
    assert not any((await client.status()).backlog.values())
    assert await found(client) == {"phone": 1}
    assert (await knowing.rebuild(verify=True)).differences == []


async def test_an_export_by_such_a_process_has_all_of_it(flagged, knowing, client, tmp_path):
    await knowing.publish_turn("b", "bob@example.org")
    await client.export_to(output := io.BytesIO())
    await asyncio.to_thread((tmp_path / "export").write_bytes, output.getvalue())
    async with Client(settings=replace(knowing.settings, namespace="copy")) as copy:
        await copy.import_from(tmp_path / "export")
        assert (await copy.session("a")).services == (await knowing.session("a")).services
        assert await found(copy) == {"email": 1, "phone": 2}
        assert (await copy.status()).backlog["contacts"] == 1


@pytest.mark.parametrize(
    ("named", "cause"), [("nowhere:SERVICE", "cannot import"), ("examples.contacts:SPEC", "not a")]
)
async def test_a_wrong_name_is_explained(settings, named, cause):
    async with Client(settings=replace(settings, services=(named,))) as client:
        with pytest.raises(InvalidInput, match=cause):
            await client.status()
