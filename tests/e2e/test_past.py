"""`publish --from`, as a user runs it."""

import json
import secrets
import time

from tests.support import transcripts as t
from tests.support.skill_files import EXAMPLES, write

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
    assert "read 1 conversation" in result.stderr
    assert "published 4 turns and 1 skill use of 1 session" in result.stdout
    assert "no catalogue has them: pdf" in result.stdout
    assert "Skill" in result.stdout, "the report follows, with the tools"
    assert {r["turn"] for r in records if r["type"] == "intent_routed"} == {
        r["turn"] for r in records
    }
    assert all(record["past"] and record["type"] != "searched" for record in records)
    turns = [record for record in records if record["type"] == "turn_scored"]
    assert [turn["occurred"] // 1000 - START for turn in turns] == [0, 7, 8, 9]
    assert [turn["text_hash"] == 0 for turn in turns] == [True, False] * 2
    assert REQUEST not in json.dumps(records)
    assert (found.matches[0].key, found.matches[0].why["learned"] > 0) == ("slow-query", True)
    assert (path.read_bytes(), path.stat().st_mtime_ns) == before


async def test_a_file_of_messages_is_published_but_for_its_bad_line(stack, tmp_path):
    name = secrets.token_hex(4)
    messages = [*t.chat("我要退款"), *t.chat_call("a", name, "Error: too late")]
    rows = [
        {"id": 7},
        {"id": name, "messages": messages, "occurred": START * 1000, "rating": "bad"},
    ]
    path = write(tmp_path / "chats.jsonl", "\n".join(map(json.dumps, rows)))
    result = stack.command("publish", "--from", "messages", path, "--agent-id", name, "--json")
    done = json.loads(result.stdout)
    assert (result.returncode, done["turns"]) == (1, 2)
    assert f"{path}, line 1: " in result.stderr
    assert [(row["tool"], row["errors"]) for row in done["report"]["tools"]] == [(name, 1)]
    assert done["report"]["totals"]["troubled"] == 1
