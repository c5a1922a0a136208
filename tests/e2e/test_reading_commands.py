"""Every command that reads, in each of its forms, against a session with every type of record."""

import asyncio
import json
import secrets
import time

import pytest

from tests.support import transcripts as t
from tests.support.running import environment, eventually
from turnstream.cli.common import when
from turnstream.cli.main import app
from turnstream.cli.reading.tail import tail
from turnstream.contract.errors import InvalidInput, NotFound
from turnstream.contract.intent import ShadowFinished
from turnstream.history.publishing import Publisher
from turnstream.history.sources import conversations

START = int(time.time()) - 2 * 86_400
SESSION, TOOL = "every-type-of-record", "TidyCart"
COMPLAINT = "This is useless, you broke it again. I give up.\x1b[2J"
OF_AGENTS = {"agent_described", "evaluated", "planned", "acknowledged"}


@pytest.fixture(scope="module")
def claude_folder(stack, tmp_path_factory):
    folder = tmp_path_factory.mktemp("claude")
    rows = [t.user("tidy the cart"), *t.call(TOOL, failed=True), t.assistant("Tidied.")]
    rows += [t.user(COMPLAINT), *t.refused("Edit"), t.interruption()]
    path = t.save(folder / f"projects/shop/{SESSION}.jsonl", rows, START, cwd="/src/shop")
    asyncio.run(fill(stack, path))
    return folder


async def fill(stack, path):
    async with stack.client() as client:
        await Publisher(client).publish(
            conversations("claude-code", path, pytest.fail), pytest.fail
        )
        text, about = "my postgres query is slow", {"session_id": SESSION, "turn": 7}
        await client.prompt(text=text, timeout=60, **about)
        await client.load("slow-query", **about)
        await client.use("slow-query", ok=False, **about)
        await client.rate(rating="bad", **about)
        await client.publish(
            ShadowFinished(path="stream", agreed=True, llm_skipped=None, latency_ms=1, **about)
        )
        for answer in ({"intent": None}, {"skill": "release-notes"}):
            accepted = await client.feedback(f"{SESSION} please", session_id=SESSION, **answer)
            await client.withdraw(accepted.event_id)
        known = {kind.__struct_config__.tag for spec in client.specs for kind in spec.records}

        async def has_every_type():
            records = (await client.records(SESSION)).records
            return {record["type"] for record in records} == known - OF_AGENTS

        await eventually(has_every_type)


@pytest.fixture
def run(stack, claude_folder, monkeypatch, capsys):
    for name, value in environment(stack.settings).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(claude_folder))

    def run(line):
        app(line.replace("ID", SESSION[:-4]).split(), exit_on_error=False, print_error=False)
        return "".join(capsys.readouterr())

    return run


@pytest.mark.parametrize(
    ("line", "shown"),
    [
        (f"session list --tool {TOOL} --reason bad_rating --order trouble", SESSION),
        ("session list --troubled --pushback --tag project:shop --since 1d", "shop"),
        ("session show ID", f"claude --resume {SESSION}"),
        ("session show ID --text", "you broke it again"),
        ("session log ID", "slow-query"),
        ("session log ID --limit 1", "1"),
        ("session token ID", "."),
        ("report", TOOL),
    ],
)
def test_each_command_prints_for_people_and_as_json(run, line, shown):
    printed = run(line)
    assert shown in printed
    assert "\x1b" not in printed
    assert shown in json.dumps(json.loads(run(f"{line} --json")))


def test_a_session_leads_with_its_trouble_and_quotes_its_bad_turns_in_context(run, monkeypatch):
    shown = run("session show ID --text")
    order = ["troubled: ", "bad by the user", "project: shop", TOOL, "tidy the cart", "Tidied."]
    places = [shown.index(text) for text in [*order, "you broke it", "Edit (refused), interrupted"]]
    assert places == sorted(places)
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", "/nonexistent")
    with pytest.raises(NotFound, match="no transcript"):
        run("session show ID --text")


def test_the_log_has_the_times_at_which_things_occurred(run):
    assert when(START * 1000) in run("session log ID")


@pytest.mark.parametrize("format", ["jsonl", "csv", "parquet"])
def test_records_are_written_in_every_format(run, tmp_path, format):
    assert "wrote " in run(f"records --since 3d --out {tmp_path}/records.{format}")
    assert format == "parquet" or TOOL in (tmp_path / f"records.{format}").read_text()


@pytest.mark.parametrize("as_json", [False, True])
async def test_tail_shows_every_type_of_record(run, capsys, as_json):
    printed = []

    def reached_the_last():
        assert not watching.done(), watching.exception()
        printed.append(capsys.readouterr().out)
        return "".join(printed).count("withdrawn") >= 2

    watching = asyncio.create_task(tail(last=1000, session=SESSION[:-4], json=as_json))
    await eventually(reached_the_last)
    watching.cancel()
    assert all(SESSION in line for line in "".join(printed).splitlines())


def test_a_fork_is_rated_by_the_start_of_its_id_but_erased_only_by_the_whole(run):
    child = f"child-{secrets.token_hex(8)}"
    for name in (f"{child}-a1", f"{child}-b1"):
        assert name in run(f"session fork ID {name}")
    with pytest.raises(InvalidInput, match="several"):
        run(f"session rate {child} good")
    assert run(f"session rate {child}-a good").startswith("not troubled")
    assert json.loads(run(f"session rate {child}-a bad --turn 7 --json"))["turn"] == 7
    assert "erased 0 records" in (printed := run(f"session erase {child}-a"))
    assert f"to erase {child}-a1, give its whole id" in printed
    for name in (f"{child}-a1", f"{child}-b1"):
        assert json.loads(run(f"session erase {name} --json"))["records"]
