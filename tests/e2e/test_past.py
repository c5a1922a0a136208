"""`publish --from`, as a user runs it."""

import json
import secrets
import time

from tests.support import transcripts as t
from tests.support.skill_files import EXAMPLES
from turnstream.history.files import find_transcripts
from turnstream.history.publishing import Publisher

START = int(time.time()) - 20 * 86_400
REQUEST = "the dashboard takes forever since Tuesday"


async def test_the_past_is_scored_at_its_own_times_teaches_the_search_and_is_reported(
    stack, tmp_path
):
    name = secrets.token_hex(4)
    rows = [
        t.user(REQUEST),
        *t.skill_call("slow-query"),
        *t.skill_call("pdf"),
        t.assistant("Done."),
    ]
    rows += [t.user("This is useless, you broke it again. I give up."), t.assistant("Sorry.")]
    path = t.save(tmp_path / f"project/{name}.jsonl", rows, START)
    before = path.read_bytes(), path.stat().st_mtime_ns
    async with stack.client() as client:
        await client.sync_catalog(EXAMPLES, catalog=name)
        options = ["--from", "claude-code", tmp_path, "--catalog", name, "--agent-id", name]
        result = stack.command("publish", *options)
        records = (await client.records(name)).records
        found = await client.search(REQUEST, catalog=name)
    assert "read 1 of 1 transcript" in result.stderr
    assert "published 4 turns and 1 skill use of 1 session" in result.stdout
    assert "no catalogue has them: pdf" in result.stdout
    assert f"{t.stamp(START)[:10]} " in result.stdout
    assert "1 session in the last 2" in result.stdout
    turns = [record for record in records if record["type"] == "turn_scored"]
    assert [turn["occurred"] // 1000 - START for turn in turns] == [0, 7, 8, 9]
    assert [turn["text_hash"] == 0 for turn in turns] == [True, False] * 2
    assert REQUEST not in json.dumps(records)
    assert (found.matches[0].key, found.matches[0].why["learned"] > 0) == ("slow-query", True)
    assert (path.read_bytes(), path.stat().st_mtime_ns) == before


async def publish(client, folder, catalog=None):
    """What a run sends, which here reaches no stream: as after an erasure, or retention."""
    sent = []

    async def send(event):
        sent.append((event.session_id, getattr(event, "text", None) or event.name))

    publisher = Publisher(client, "claude-code", send, agent_id="a", catalog=catalog)
    await publisher.publish(find_transcripts("claude-code", folder))
    return sent


async def test_a_later_run_adds_only_what_is_new_and_a_fork_repeats_nothing(client, tmp_path):
    rows = [t.user("one"), t.assistant("One."), t.user("two")]
    t.save(tmp_path / "parent.jsonl", rows, START)
    assert [text for _, text in await publish(client, tmp_path)] == ["one", "One.", "two"]
    assert await publish(client, tmp_path) == []
    t.save(tmp_path / "fork.jsonl", [*rows[:2], t.user("three")], START)
    t.save(tmp_path / "parent.jsonl", [*rows, t.assistant("Two.")], START)
    assert await publish(client, tmp_path) == [("parent", "Two."), ("fork", "three")]
    (tmp_path / "parent.jsonl").unlink()
    assert await publish(client, tmp_path) == []


async def test_what_the_hooks_sent_is_left_out_and_a_skill_synced_later_still_learns(
    stack, tmp_path
):
    name = secrets.token_hex(4)
    rows = [t.user("写周报", promptId="p1"), *t.skill_call("周报"), t.assistant("好了。")]
    rows += [t.user("thanks", promptId="p2")]
    t.save(tmp_path / f"{name}.jsonl", rows, START)
    async with stack.client() as client:
        await client.sync_catalog(EXAMPLES / "slow-query", catalog=name)
        await client.score_turn(name, "写周报", turn="p1", role="user")
        await client.score_turn(name, "好了。", occurred=(START + 5) * 1000)
        assert await publish(client, tmp_path, name) == [(name, "thanks")]
        await client.sync_catalog(EXAMPLES, catalog=name)
        assert await publish(client, tmp_path, name) == [(name, "周报")]
        assert await publish(client, tmp_path, name) == []
