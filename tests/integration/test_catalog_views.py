"""Looking into a catalogue, as its author does."""

import pytest

from tests.support.router import router, settled
from tests.support.running import eventually, gateway, working
from tests.support.skill_files import EXAMPLES
from turnstream.cli.routing.catalog_output import print_item
from turnstream.contract.catalog import Push, PushedSkill, Savings, Skipped, Tool
from turnstream.contract.errors import InvalidInput, NotFound
from turnstream.contract.intent import Intent
from turnstream.intent.worker import IntentService

SKILLS = (
    PushedSkill(
        "slow-query", "Tune a slow PostgreSQL query.", body="# Go", resources={"a.sql": "1"}
    ),
    PushedSkill("tune-sql", "Speed up a slow SQL query."),
    PushedSkill("周报", "写本周的工作总结。"),
)
SCHEMA = {"type": "object", "properties": {"id": {"type": "string"}}}
TOOLS = (
    Tool("drop", "Delete a ticket.", input_schema=SCHEMA, annotations={"destructiveHint": True}),
    Tool("draw", meta={"ui": {"visibility": ["app"]}}),
)
PUSH = Push(catalog="shop", source="laptop", skills=SKILLS, tools={"desk": TOOLS})


async def listed(client, **how):
    return [item.key for item in (await client.catalog_items("shop", **how)).items]


async def test_the_filter_reads_descriptions_and_a_page_past_the_end_is_the_last(client):
    await client.push_catalog(PUSH)
    assert await listed(client, containing="postgresql") == ["slow-query"]
    assert await listed(client, containing="Query SPEED") == ["tune-sql"]
    assert await listed(client, containing="總結") == ["周报"]
    page = await client.catalog_items("shop", offset=50, limit=3, sort="name")
    assert (page.total, page.offset, [item.key for item in page.items]) == (4, 3, ["周报"])
    with pytest.raises(InvalidInput, match="used, name, matches, loads, failures"):
        await listed(client, sort="size")


async def test_an_author_sees_what_is_unused_or_confused_and_removal_takes_it_all(client, settings):
    await client.push_catalog(PUSH)
    async with router(settings) as service, gateway(settings) as http:
        await settled(client, service)
        asked = {"catalog": "shop", "session_id": "s"}
        found = await client.search("my PostgreSQL query is slow", **asked)
        await client.load("tune-sql", search_id=found.search_id, **asked)
        await client.use("drop", ok=False, **asked)

        async def get(route, **query):
            return (
                await http.get(f"/v1/catalog{route}", params={"catalog": "shop", **query})
            ).json()

        item, tool = await get("/item", key="slow-query"), await get("/item", key="mcp__desk__drop")
        assert (item["source"], item["files"], item["brief"][-4:]) == ("laptop", ["a.sql"], "# Go")
        assert (tool["arguments"], tool["destructive"]) == (SCHEMA, True)
        worst = (await get("/confusions"))["pairs"][0]
        assert (worst["key"], worst["other"], worst["loaded_instead"]) == (
            "slow-query",
            "tune-sql",
            1,
        )
        assert worst["likeness"] > 0.5
        assert (item["confusions"], tool["confusions"]) == ([worst], [])
        page = await get("", only="never_loaded")
        assert (page["total"], page["never_loaded"], page["totals"]["loads"]) == (3, 3, 1)
        assert await listed(client, only="failing") == ["mcp__desk__drop"]
        assert "slow-query" not in await listed(client, only="never_found")
        assert (await listed(client, sort="loads"))[0] == "tune-sql"
        with pytest.raises(NotFound, match="nearest are: slow-query"):
            await client.catalog_item("slow-qeury", catalog="shop")

        await client.remove_catalog("shop")
        await client.push_catalog(PUSH)
        await settled(client, service)
        assert (await get(""))["never_loaded"] == 4

        async def has_forgotten():
            again = await client.search("my PostgreSQL query is slow", catalog="shop")
            return not any(match.why.get("learned") for match in again.matches)

        await eventually(has_forgotten)


async def test_a_hosts_own_figure_stands_for_what_it_pushed(client):
    await client.push_catalog(
        Push(source="host", skills=SKILLS, prompt_tokens=Savings(900, 400, 500))
    )
    checked = await client.check_catalog()
    assert (checked.prompt_tokens, checked.for_host) == (Savings(900, 400, 500), True)
    await client.sync_catalog(EXAMPLES)
    assert (await client.check_catalog()).prompt_tokens.saved > 500


async def test_near_twins_are_all_paired_and_a_page_past_the_end_is_the_last(client, settings):
    twins = [PushedSkill(f"pdf-{name}", "Merge PDF files into one.") for name in "abcd"]
    await client.push_catalog(Push(source="twins", skills=(*twins, SKILLS[2])))
    async with router(settings) as service:
        await settled(client, service)
        found = await client.catalog_confusions(offset=9, limit=4)
        assert (found.total, found.offset, len(found.pairs), found.uncompared) == (6, 4, 2, 0)
        assert (await client.catalog_confusions(kind="mcp")).total == 0


async def test_a_skill_that_an_intent_suggested_is_found_and_taken_for_no_other(client, settings):
    await client.push_catalog(PUSH)
    await client.sync_intents({"slow": Intent(keywords=("slow",), capabilities=("周报",))})
    async with router(settings) as service, working(IntentService, settings):
        await settled(client, service)
        asked = {"catalog": "shop", "score": False, "timeout": 60}
        reply = await client.prompt("s", "the train is slow, so I am late for lunch", **asked)
        assert [each.key for each in reply.suggestions] == ["周报"]
        assert reply.matches[0].key == "slow-query"
        await client.load("周报", session_id="s", catalog="shop")
        assert "周报" not in await listed(client, only="never_found")
        assert not (await client.catalog_item("周报", catalog="shop")).confusions


async def test_an_item_shows_its_corrections_and_that_its_source_broke(client, settings, capsys):
    await client.push_catalog(PUSH)
    broken = Skipped("laptop", "the disk is gone", "unreadable")
    await client.push_catalog(Push(catalog="shop", source="laptop", skipped=(broken,)))
    async with router(settings):
        await client.feedback("sum up my week", skill="周报", not_skill="tune-sql", catalog="shop")
        print_item(await client.catalog_item("周报", catalog="shop"))
    shown = capsys.readouterr().out
    assert "tune-sql was corrected to 周报 1 time" in shown and "the disk is gone" in shown
