"""Publishing a history or a file of turns again adds only what is new."""

import json
import time

import pytest

from tests.support import transcripts as t
from tests.support.running import working
from tests.support.sent import Recording, committed, waiting_events
from tests.support.skill_files import EXAMPLES, write
from turnstream.cli.publishing.publish import Lines
from turnstream.contract.errors import TooLarge
from turnstream.contract.log import Stream
from turnstream.history.files import find_transcripts
from turnstream.history.publishing import Publisher
from turnstream.history.sources import conversations
from turnstream.inputs.files import MAX_READ_BYTES

START = int(time.time()) - 20 * 86_400


@pytest.fixture
async def worker(settings):
    async with working(Recording, settings):
        yield


async def publish(client, path, source="claude-code", on_problem=pytest.fail, **options):
    publisher = Publisher(client, **options)
    first = (
        ()
        if source == "messages"
        else await publisher.published(source, find_transcripts(source, path))
    )
    await publisher.publish(conversations(source, path, on_problem, first=first), on_problem)
    return publisher.done


async def texts(client, session_id):
    return [event["text"] for event in await waiting_events(client, session_id)]


async def test_a_later_run_adds_only_what_is_new_and_a_fork_repeats_nothing(client, tmp_path):
    rows = [t.user("one"), t.assistant("One."), t.user("two"), *t.call("Bash")]
    t.save(tmp_path / "parent.jsonl", rows, START)
    assert [(await publish(client, tmp_path)).turns for _ in range(2)] == [4, 0]
    t.save(tmp_path / "fork.jsonl", [*rows[:2], t.user("three")], START)
    t.save(tmp_path / "parent.jsonl", [*rows, *t.call("Read"), t.assistant("Two.")], START)
    await publish(client, tmp_path)
    (tmp_path / "parent.jsonl").unlink()
    assert (await publish(client, tmp_path)).turns == 0
    assert await texts(client, "fork") == ["three"]
    events = await waiting_events(client, "parent")
    assert [event["text"] for event in events] == ["one", "One.", "two", "", "Two."]
    assert [call["tool"] for event in events for call in event["calls"]] == ["Bash", "Read"]


async def test_what_hooks_sent_is_left_out_and_a_skill_synced_later_still_learns(client, tmp_path):
    rows = [t.user("写周报", promptId="p1"), *t.skill_call("周报"), t.assistant("好了。")]
    t.save(tmp_path / "s.jsonl", [*rows, t.user("thanks", promptId="p2")], START)
    await client.sync_catalog(EXAMPLES / "slow-query", catalog="c")
    await client.publish_turn("s", "写周报", turn="p1", role="user")
    await client.publish_turn("s", "好了。", occurred=(START + 5) * 1000)
    done = await publish(client, tmp_path, catalog="c")
    assert (done.turns, done.known, done.unknown_skills) == (1, 2, ["周报"])
    await client.sync_catalog(EXAMPLES, catalog="c")
    assert [(await publish(client, tmp_path, catalog="c")).uses for _ in range(2)] == [1, 0]


@pytest.mark.parametrize("source", ["claude-code", "messages"])
async def test_an_erased_session_stays_erased_unless_told_otherwise(
    client, worker, tmp_path, source
):
    def save(*said):
        if source == "messages":
            return write(tmp_path / "s.jsonl", json.dumps({"id": "s", "messages": t.chat(*said)}))
        later = {"timestamp": t.stamp(time.time() + 5)}
        rows = [t.user("old", uuid="1"), t.assistant("Old."), t.user("newer", **later)]
        return t.save(tmp_path / "s.jsonl", rows[: len(said)], START)

    if source == "messages":
        await client.publish_conversation("s", t.chat("old", "Old."))
    else:
        await client.publish_turn("s", "old", role="user", turn="1")
    await committed(client, "s")
    await client.erase("s")
    done = await publish(client, save("old", "Old."), source)
    assert (done.turns, done.erased) == (0, 1)
    assert (await publish(client, save("old", "Old."), source, restore_erased=True)).turns == 2
    await committed(client, "s")
    await client.erase("s")
    assert (await publish(client, save("old", "Old.", "newer"), source)).turns == 1
    assert [record["length"] for record in await committed(client, "s")] == [5]


async def test_a_rating_counts_once_and_again_when_it_changes(client, worker, tmp_path):
    for rating in ("bad", "bad", "good", "bad"):
        row = {"id": "s", "messages": t.chat("a", "A"), "rating": rating}
        await publish(client, write(tmp_path / "chats.jsonl", json.dumps(row)), "messages")
        records = await committed(client, "s")
    assert [record.get("rating") for record in records] == [None, None, "bad", "good", "bad"]


async def test_a_file_of_turns_counts_once_however_often_it_is_published(client, worker, tmp_path):
    async def publish_lines(*lines, restore_erased=False):
        text = "\n".join(json.dumps({"session_id": "s", **line}) for line in lines)
        report = await Lines(client, restore_erased).publish(write(tmp_path / "turns.jsonl", text))
        return report.published, report.known, report.erased, len(report.refused)

    yes = {"text": "yes", "role": "User ", "turn": 2.0}
    assert await publish_lines({}, yes, yes) == (2, 0, 0, 1)
    assert [(r["role"], r["turn"]) for r in await committed(client, "s")] == [("user", 2)] * 2
    keys = client.log.store.partition_for("s")
    await client.log.store.call("DEL", keys.seen(Stream("session", "s")))
    assert await publish_lines({"text": "mended"}, yes, yes, yes) == (2, 2, 0, 0)
    assert len(await committed(client, "s")) == 4
    await client.erase("s")
    assert await publish_lines(yes) == (0, 0, 1, 0)
    assert await publish_lines(yes, restore_erased=True) == (1, 0, 0, 0)


@pytest.mark.parametrize(
    ("source", "start"), [("claude-code", "{"), ("messages", "{"), ("messages", "[{")]
)
async def test_a_huge_line_is_refused_by_its_number(client, tmp_path, source, start):
    path, problems = write(tmp_path / "s.jsonl", f'\n{start}"id": "' + "x" * MAX_READ_BYTES), []
    await publish(client, path, source, problems.append)
    assert "line 2" in problems[0]
    assert "over the limit of 32 MiB" in problems[0]
    with pytest.raises(TooLarge, match="line 2"):
        await Lines(client, restore_erased=False).publish(path)
