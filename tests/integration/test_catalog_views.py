"""Looking into a catalogue, as its author does."""

import pytest

from tests.support.router import router, settled
from tests.support.running import eventually, gateway
from tests.support.skill_files import EXAMPLES
from turnstream.contract.catalog import Push, PushedSkill, Savings, Tool
from turnstream.contract.errors import InvalidInput, NotFound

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
