import asyncio
import json
import shutil
from contextlib import aclosing

import pytest

from tests.support.router import keys, router, settled, shared_encoder
from tests.support.running import eventually
from tests.support.skill_files import EXAMPLES, write, write_skill
from turnstream.contract.catalog import Push, PushedSkill, Skipped, Tool
from turnstream.contract.errors import Conflict, InvalidInput, NotFound, TooLarge, Unavailable
from turnstream.log.worker.replica import Worker
from turnstream.models.encoder import Encoder
from turnstream.skills.catalog import library
from turnstream.skills.catalog.maintenance import sweep
from turnstream.skills.catalog.sources import folders, read_path
from turnstream.skills.catalog.sources.pushes import push_of
from turnstream.skills.catalog.sources.watching import follow
from turnstream.skills.catalog.storage import DOCUMENTS
from turnstream.skills.worker import SkillsService


async def names(client, catalog="default"):
    return sorted(item.name for item in (await client.catalog_items(catalog)).items)


async def blob_keys(client):
    store = client.log.store
    return [store.keys.shared(f"blob:{name}") async for name in client.log.blobs.names()]


@pytest.fixture
def encoded(monkeypatch):
    """Every text that the real encoder is given."""
    texts, tokenize = [], Encoder.tokenize

    def watched(self, text, *limit):
        texts.append(text)
        return tokenize(self, text, *limit)

    monkeypatch.setattr(Encoder, "tokenize", watched)
    return texts


async def test_a_sync_replaces_only_its_own_sources(client, tmp_path):
    for root, name in ("a", "one"), ("a", "two"), ("b", "three"):
        write_skill(tmp_path / root, name)
    await client.sync_catalog([tmp_path / "a", tmp_path / "b"])
    shutil.rmtree(tmp_path / "a" / "one")
    write_skill(tmp_path / "a", "two", "Changed.")
    write_skill(tmp_path / "a", "four")
    report = await client.sync_catalog(tmp_path / "a")
    assert (report.items, report.added, report.changed, report.removed) == (3, 1, 1, 1)
    assert await names(client) == ["four", "three", "two"]


async def test_syncs_that_race_all_land(client, tmp_path):
    roots = [write_skill(tmp_path / str(n), f"skill-{n}").parents[1] for n in range(8)]
    await asyncio.gather(*map(client.sync_catalog, roots))
    assert len(await names(client)) == 8


async def test_a_wrong_path_stores_nothing_and_a_vanished_one_loses_nothing(client, tmp_path):
    root = write_skill(tmp_path / "a", "one").parents[1]
    with pytest.raises(InvalidInput, match="does not exist"):
        await client.sync_catalog([root, tmp_path / "typo"])
    assert (await client.catalogs()).catalogs == ()
    await client.sync_catalog(root)
    shutil.rmtree(root)
    report = await client.sync_catalog(root)
    assert (report.items, report.failed_sources) == (1, (str(root),))
    assert (await client.remove_catalog("default", source=str(root))).removed == 1


async def test_catalogues_keep_apart_and_an_edit_shows_in_the_next_search(
    client, settings, tmp_path
):
    async with router(settings):
        for project in "shop", "a/{b}:博客":
            root = tmp_path / project[0]
            write_skill(root, "deploy", f"Ships {project}.")
            await client.sync_catalog(root, catalog=project)
        assert "Ships shop." in (await client.load("deploy", catalog="shop")).text
        assert keys(await client.search("deploy")) == []
        for word in "zebra", "walrus", "heron":
            write_skill(tmp_path / "s", "deploy", f"Ships a {word}.")
            await client.sync_catalog(tmp_path / "s", catalog="shop")
            assert word in (await client.search(word, catalog="shop")).matches[0].summary
        await client.remove_catalog("shop")
        assert keys(await client.search("deploy", catalog="shop")) == []
        assert keys(await client.search("deploy", catalog="a/{b}:博客")) == ["deploy"]
    with pytest.raises(NotFound):
        await client.check_catalog("shop")


async def test_nothing_is_parsed_or_embedded_twice(
    client, settings, tmp_path, encoded, monkeypatch
):
    root = shutil.copytree(EXAMPLES, tmp_path / "skills")
    await client.sync_catalog(root)
    async with router(settings) as first:
        await settled(client, first)
        scores = (await client.search("周报", trial=True)).matches
        assert "slow query" in encoded
    encoded.clear()
    with monkeypatch.context() as patched:
        patched.delattr(folders, "parse_skill")
        assert (await client.sync_catalog(root)).changed == 0
    async with router(settings) as second:
        assert (await client.search("周报", trial=True)).matches == scores
        with (root / "slow-query" / "SKILL.md").open("a") as skill:
            skill.write("\nOne more step.\n")
        assert (await client.sync_catalog(root)).changed == 1
        await settled(client, second)
    assert encoded == ["周报"]


async def test_a_large_sync_is_searched_by_description_first(
    client, settings, tmp_path, monkeypatch
):
    monkeypatch.setattr(library, "_SKIM_CHARACTERS", 10)
    write_skill(tmp_path / "s", "garden", "Prunes roses.", "Beware of the quokka.")
    await client.sync_catalog(tmp_path / "s")
    books = SkillsService(settings, client.log).library
    first = await books.current("default")
    assert first.skimmed and first.index.items["garden"].body == ""
    assert "quokka" in first.items["garden"].body
    await eventually(lambda: "quokka" in books.editions["default"].index.items["garden"].body)


async def test_words_serve_alone_until_the_encoder_arrives(client, settings, monkeypatch):
    def offline(_):
        raise Unavailable("cannot download the model")

    monkeypatch.setattr("turnstream.skills.catalog.embedding.load_encoder", offline)
    monkeypatch.setattr("turnstream.skills.catalog.embedding._FIRST_RETRY_SECONDS", 0.05)
    await client.sync_catalog(EXAMPLES)
    service, stop = SkillsService(settings, client.log), asyncio.Event()
    running = asyncio.create_task(Worker(service, settings, client.log).run(stop))
    try:
        by_words = await client.search("slow query plan", session_id="s", timeout=60)
        assert keys(by_words)[0] == "slow-query" and "meaning" not in by_words.matches[0].why
        assert not service.health().ready and "cannot download" in service.health().note
        monkeypatch.setattr("turnstream.skills.catalog.embedding.load_encoder", shared_encoder)
        await settled(client, service)
        again = await client.search("slow query plan", session_id="s")
        assert not again.cached and "meaning" in again.matches[0].why
    finally:
        stop.set()
        await running


async def test_a_sync_puts_back_what_redis_lost(client, settings, monkeypatch):
    monkeypatch.setattr(library, "_RETRY_SECONDS", 0.05)
    await client.sync_catalog(EXAMPLES)
    await client.log.store.call("DEL", *await blob_keys(client))
    async with router(settings, ranker="bigram"):
        assert (await client.search("周报")).indexed == 0
        await client.sync_catalog(EXAMPLES)
        await eventually(lambda: client.load("release-notes", ref="references/template.md"))


async def test_only_what_no_catalogue_needs_expires_and_a_sync_takes_it_back(
    client, settings, tmp_path
):
    async def expiring():
        found = await blob_keys(client)
        return [await call("GET", key) for key in found if await call("TTL", key) > 0]

    call = client.log.store.call
    write_skill(tmp_path / "both", "shared", "In two catalogues.")
    write_skill(tmp_path / "one", "lonely", "In one catalogue.")
    await client.sync_catalog([tmp_path / "both", tmp_path / "one"], catalog="a")
    await client.sync_catalog(tmp_path / "both", catalog="b")
    async with router(settings) as service:
        await settled(client, service)
        assert await sweep(service.library, None) and await expiring() == []
        await client.remove_catalog("a")
        assert await sweep(service.library, None)
        # Its source, its item and its vectors.
        assert len(await expiring()) == 3 and b"shared" not in b"".join(await expiring())
        await client.sync_catalog(tmp_path / "one", catalog="c")
        assert b"lonely" not in b"".join(await expiring())


async def test_a_catalogue_of_a_newer_format_is_left_alone(client):
    await client.log.shared.put(DOCUMENTS + "default", b'{"v": 2, "shelves": []}')
    with pytest.raises(Conflict, match="newer release"):
        await client.sync_catalog(EXAMPLES)


async def test_watching_follows_edits_links_and_replaced_roots(client, tmp_path):
    root, linked = tmp_path / "root", write_skill(tmp_path / "elsewhere", "linked").parent
    write_skill(root, "one")
    (root / "linked").symlink_to(linked)
    (root / "loop").symlink_to(root)
    tools = write(tmp_path / "tracker.json", '{"tools": []}')

    async with aclosing(follow([root, tools], client.sync_catalog)) as syncs:
        assert (await anext(syncs)).added == 2
        write_skill(linked.parent, "linked", "Edited through a link.")
        assert (await anext(syncs)).changed == 1
        write(tmp_path / "saved", json.dumps([{"name": "open_ticket"}])).replace(tools)
        assert (await anext(syncs)).added == 1
        shutil.rmtree(root)
        assert (await anext(syncs)).failed_sources == (str(root),)
        write_skill(root, "two")
        await anext(syncs)
    assert await names(client) == ["open_ticket", "two"]


async def test_a_push_replaces_its_source_and_takes_no_hidden_file(client, settings):
    files = {"docs\\a.md": "Read me.", ".env": "KEY=1", "../up": "x", "/etc/x": "x", "a.png": None}
    skill = PushedSkill("deploy", "Ships it.", resources=files)
    tools = {"a": (Tool("send"),), "b": (Tool("send"),)}
    report = await client.push_catalog(Push(source="host", skills=(skill,), tools=tools))
    assert (report.added, len(report.skipped)) == (3, 3)
    async with router(settings, ranker="bigram"):
        assert "Files: docs/a.md, a.png\n" in (await client.load("deploy")).text
        assert (await client.load("deploy", ref="docs/a.md")).text.endswith("Read me.")
        with pytest.raises(InvalidInput, match="not stored"):
            await client.load("deploy", ref="a.png")
        with pytest.raises(InvalidInput, match="mcp__a__send, mcp__b__send"):
            await client.load("send")
        assert (await client.load("send", server="b")).key == "mcp__b__send"
    down = Skipped("host#a", "did not answer", "unreadable")
    await client.push_catalog(Push(source="host", skipped=(down,)))
    assert [item.server for item in (await client.catalog_items()).items] == ["a"]


@pytest.mark.parametrize(
    "skills",
    [
        [PushedSkill("big", body="汉" * 700_000)],
        [PushedSkill("big", resources={"a": "x" * (2**21 + 1)})],
        [PushedSkill("many")] * 50_001,
    ],
)
async def test_a_push_past_a_limit_is_refused_whole(client, skills):
    with pytest.raises(TooLarge):
        await client.push_catalog(Push(source="host", skills=(PushedSkill("fine"), *skills)))
    assert (await client.catalogs()).catalogs == ()


async def test_a_check_explains_shadows_and_counts_the_tokens_saved(client, tmp_path):
    for number in range(100):
        write_skill(tmp_path / "a", f"skill-{number}", "word " * 80)
    write_skill(tmp_path / "b", "skill-7")
    await client.sync_catalog([tmp_path / "a", tmp_path / "b"])
    check = await client.check_catalog()
    (shadowed,) = check.skipped
    assert shadowed.origin.endswith("b/skill-7/SKILL.md") and "a/skill-7" in shadowed.reason
    assert check.prompt_tokens.native > 10_000 and check.prompt_tokens.saved > 8_500
    page = await client.catalog_items(containing="SKILL-7", offset=1, limit=2)
    assert (page.total, [item.name for item in page.items]) == (11, ["skill-70", "skill-71"])


async def test_a_tool_with_a_cut_emoji_is_skipped_and_the_rest_are_kept(client, tmp_path):
    listed = '[{"name": "cut", "description": "Smile \\ud83d"}, {"name": "whole"}]'
    report = await client.sync_catalog(write(tmp_path / "tools.json", listed))
    assert await names(client) == ["whole"] and "surrogate" in report.skipped[0].reason


async def test_a_pushed_source_is_what_a_sync_would_have_stored(client, tmp_path):
    tools = [{"name": "send", "title": "Send", "inputSchema": {"required": ["to"]}}]
    for path in EXAMPLES, write(tmp_path / "mail.json", json.dumps(tools)):
        await client.sync_catalog(path)
        report = await client.push_catalog(push_of(await read_path(path), "default"))
        assert (report.added, report.changed, report.removed) == (0, 0, 0)
