from dataclasses import replace

import pytest
from prometheus_client import REGISTRY

from tests.support.llm import Fail, Say, ScriptedLlm
from tests.support.router import keys, router, settled
from tests.support.running import eventually
from tests.support.skill_files import EXAMPLES, write_skill
from turnstream import Client
from turnstream.contract.catalog import Funnel, Totals
from turnstream.contract.errors import Conflict, NotFound
from turnstream.contract.skills import Search, SearchResult, Use
from turnstream.skills.state.counters import confusions_table

SLOW = "my postgres query is slow"


@pytest.fixture
async def service(client, settings):
    await client.sync_catalog(EXAMPLES)
    async with router(settings) as service:
        await settled(client, service)
        yield service


async def learned(client, key="slow-query"):
    found = await client.search(SLOW, trial=True)
    return sum(match.why.get("learned", 0) for match in found.matches if match.key == key)


async def test_a_session_and_its_catalogue_count_the_funnel(client, service):
    def paired():
        return REGISTRY.get_sample_value(
            "turnstream_skills_funnel_total", {"stage": "loads_from_search"}
        )

    before = paired()
    assert keys(await client.search(SLOW, session_id="s"))[0] == "slow-query"
    await client.search(SLOW, session_id="s", trial=True)
    await client.load("Slow Query", session_id="s")
    await client.load("slow-query", session_id="s", section="Read it")
    for _ in range(2):
        await client.use("slow-query", session_id="s", event_id="once")
    await client.use("slow-query", ok=False, session_id="s")

    totals = Totals(searches=1, loads=2, loads_from_search=1, uses=1, failures=1)
    session, page = (await client.session("s")).skills, await client.catalog_items()
    assert session.totals == page.totals == totals
    assert session.items["slow-query"] == page.items[0].funnel == Funnel(1, 2, 1, 1)
    assert paired() == before + 1


async def test_a_repeated_query_is_cached_until_the_catalogue_changes(client, service, tmp_path):
    first = await client.search(SLOW, session_id="s")
    again = await client.search(f" {SLOW}\n", session_id="s", names_only=True)
    assert (first.cached, again.cached, again.matches) == (False, True, first.matches)
    assert "cached" in again.text and len(again.text) < len(first.text) / 2
    assert not (await client.search(SLOW, session_id="other")).cached
    assert not (await client.search(SLOW, session_id="s", scope="mcp")).cached
    write_skill(tmp_path / "more", "vacuum")
    await client.sync_catalog(tmp_path / "more")
    assert not (await client.search(SLOW, session_id="s")).cached


async def test_slips_of_the_fingers_are_mended_by_the_catalogues_words(client, service):
    found = await client.search("write the relaese ntoes", context=True)
    assert [match.key for match in found.suggestions] == ["release-notes"]


async def test_a_wrong_name_is_answered_with_the_nearest(client, service):
    for request in client.load, client.use:
        with pytest.raises(NotFound, match="nearest are: slow-query"):
            await request("slow-qeury", session_id="s")
    assert await client.dead_letters() == []
    found = await client.lookup(["Slow Query", "no such thing", "周报"])
    assert [item.key for item in found.items] == ["slow-query", "周报"]


async def test_a_load_teaches_and_erasing_its_session_takes_that_back(client, settings, service):
    assert await learned(client) == 0
    await client.search(SLOW, session_id="s")
    await client.load("slow-query", session_id="s")
    taught = await learned(client)
    assert taught > 0
    assert "postgres" not in str((await client.records("s")).records)

    async with router(settings) as newcomer:
        statistics = newcomer.library.editions["default"].learning
        assert statistics.uses == {"slow-query": 1}
        assert await learned(client) == taught
        await client.erase("s")
        await eventually(lambda: not statistics.uses)

    async def forgotten():
        return await learned(client) == 0

    await eventually(forgotten)
    assert (await client.catalog_items()).totals == Totals()
    redis = await client.log.store.connect()
    assert await redis.keys(f"{settings.namespace}:*:skills:*") == []


@pytest.mark.parametrize(
    ("searched_in", "loaded_in", "teaches"),
    [(None, None, True), (None, "s", True), ("s", None, True), ("s", "another", False)],
)
async def test_a_search_id_pairs_a_load_with_its_search(
    client, service, searched_in, loaded_in, teaches
):
    found = await client.search(SLOW, session_id=searched_in)
    for _ in range(2):
        await client.load("slow-query", session_id=loaded_in, search_id=found.search_id)
    assert (await client.catalog_items()).totals.loads_from_search == teaches
    assert (await learned(client) > 0) == teaches


async def confusions(client):
    return +await client.log.counters.read(confusions_table("default"))


async def test_a_load_for_the_next_step_is_not_paired_with_a_search_that_was_served(
    client, service
):
    found = await client.search(SLOW, session_id="s", context=True)
    await client.use("slow-query", session_id="s")
    await client.load("release-notes", session_id="s")
    await client.load("周报", session_id="s", search_id=found.search_id)
    loads = [each for each in (await client.records("s")).records if each["type"] == "loaded"]
    assert [(each["search_id"], each["encoder"]) for each in loads] == [(None, None)] * 2
    assert not await confusions(client)


@pytest.mark.parametrize("then", ["load", "use"])
async def test_the_second_match_and_then_the_first_is_no_confusion(client, service, then):
    first, second = keys(await client.search("write up what shipped this week", session_id="s"))[:2]
    await client.load(second, session_id="s")
    assert len(await confusions(client)) == 1
    for _ in range(2):
        await getattr(client, then)(first, session_id="s")
    assert not any((await client.log.counters.read(confusions_table("default"))).values())
    assert not (await client.rebuild(verify=True)).differences


async def test_a_past_request_is_answered_and_counts_as_no_search(client, service):
    answer = await client.log.publisher.request(
        "queries", Search(query=SLOW, session_id="s", past=True)
    )
    assert keys(answer.reply_as(SearchResult))[0] == "slow-query"
    assert (await client.catalog_items()).totals == Totals()
    await client.log.publisher.request("queries", Use(name="gone", session_id="s", past=True))
    searched, used = (await client.records("s")).records
    assert (searched["suggested"], used["key"]) == (["slow-query"], "gone")


async def test_a_team_s_own_jargon_comes_to_find_its_skill(client, service):
    jargon = "the purple elephant ritual"
    assert keys(await client.search(jargon)) == []
    for session in "abc":
        await client.search(jargon, session_id=session)
        await client.load("slow-query", session_id=session)
    assert keys(await client.search(jargon))[0] == "slow-query"


async def test_with_learning_off_no_embedding_is_kept(client, settings):
    await client.sync_catalog(EXAMPLES)
    async with router(settings, learning=False):
        await client.search(SLOW, session_id="s")
        await client.load("slow-query", session_id="s")
        assert await learned(client) == 0
    assert [record["encoder"] for record in (await client.records("s")).records] == [None, None]


async def test_use_within_a_group_lifts_an_item_for_that_group_alone(client, service):
    for agent, group in ("a", "dba"), ("b", "dba"), ("c", "web"):
        await client.plan(agent, group=group)
    await client.use("slow-query", agent_id="a")
    assert "group" in (await client.search(SLOW, agent_id="b")).matches[0].why
    assert "group" not in (await client.search(SLOW, agent_id="c")).matches[0].why


async def carry_out(client, mounted, **described):
    plan = await client.plan("agent", **described)
    mounted -= set(plan.unmount)
    assert mounted.isdisjoint(plan.mount)
    mounted |= set(plan.mount)
    assert set((await client.acknowledge("agent", plan.plan_id)).mounted) == mounted
    return plan


async def test_a_warm_set_outlives_restarts_and_mode_changes(client, settings):
    await client.sync_catalog(EXAMPLES)
    mounted = set()
    async with router(settings):
        await client.use("周报", agent_id="agent")
        await client.use("release-notes", agent_id="another")
        assert (await carry_out(client, mounted, profile="PostgreSQL indexes")).mount == ()
        await carry_out(client, mounted)
        assert mounted == {"周报", "slow-query"}
    async with router(settings):
        plan = await carry_out(client, mounted)
        assert plan.mount == plan.unmount == ()
        listed = [(item.key, item.warm) for item in plan.listing.items]
        assert listed == [("slow-query", True), ("周报", True), ("release-notes", False)]
        assert await client.listing("agent") == plan.listing
        assert (await client.search(SLOW, agent_id="agent")).matches[0].warm

        await client.set_routing("native")
        assert (await carry_out(client, mounted)).listing.text == "" and not mounted
        assert (await client.listing("agent")).text == ""
        assert not (await client.search(SLOW, agent_id="agent")).matches[0].warm
        await client.set_routing("routed")
        await carry_out(client, mounted)
        assert mounted == {"周报", "slow-query"}
        with pytest.raises(Conflict):
            await client.acknowledge("agent", plan.plan_id)


async def test_a_listing_never_has_more_than_twenty(client, settings, tmp_path):
    for number in range(25):
        write_skill(tmp_path / "many", f"skill-{number:02}")
    await client.sync_catalog(tmp_path / "many")
    async with router(settings, ranker="bigram"):
        for number in [*range(25), 24]:
            await client.use(f"skill-{number:02}")
        listed = [item.key for item in (await client.listing()).items]
    assert len(listed) == 20 and "skill-24" in listed


def brief(command):
    parts = "Purpose and triggers", "Abilities", "Constraints", "Parameters and paths"
    return "".join(f"## {part}\nRun `{command}`.\n" for part in (*parts, "What was left out"))


@pytest.mark.parametrize(("command", "trusted"), [("make ship", True), ("rm -rf /", False)])
async def test_a_written_brief_is_paid_for_once_and_used_only_if_true(
    client, settings, tmp_path, monkeypatch, command, trusted
):
    monkeypatch.setattr("turnstream.skills.loading.brief_writer._FIRST_RETRY_SECONDS", 0.01)
    write_skill(tmp_path / "s", "ship", body="# Ship\n\n" + "Then run `make ship` again. " * 300)
    write_skill(tmp_path / "s", "short")
    await client.sync_catalog(tmp_path / "s")

    async def stored():
        return any([name.startswith("skills/brief/") async for name in client.log.blobs.names()])

    with ScriptedLlm(Fail(500), Say(brief(command))) as llm:
        using = {"llm_briefs": True, "llm_base_url": llm.url, "llm_model": "m", "ranker": "bigram"}
        for _ in range(2):
            async with router(settings, **using):
                await eventually(stored)
                text = (await client.load("ship")).text
                assert ("## Abilities" in text, "# Ship" in text) == (trusted, not trusted)
        assert len(llm.requests) == 2


async def test_an_import_brings_the_catalogue_and_what_was_learned(
    client, settings, service, tmp_path
):
    await client.search(SLOW, session_id="s")
    await client.load("slow-query", session_id="s")
    await client.fork("s", "copy")
    taught = await learned(client)
    with (tmp_path / "backup").open("wb") as backup:
        await client.export_to(backup)
    elsewhere = replace(settings, namespace=f"{settings.namespace}-2", partitions=2)
    async with Client(settings=elsewhere) as restored:
        await restored.import_from(tmp_path / "backup")
        async with router(elsewhere):
            assert await learned(restored) == taught > 0
        assert (await restored.catalog_items()).totals.loads == 1
