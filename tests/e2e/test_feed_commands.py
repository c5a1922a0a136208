"""`tail`, `records` and a user's own subscriber, on a running stack."""

import csv
import json
import secrets
import signal
import sys
import time

import duckdb
import pytest

from tests.conftest import EXAMPLES
from tests.support.running import eventually, process
from turnstream import SyncClient

DAY_MS = 86_400_000
LONG_AGO = 1_500_000_000_000
FORMULAS = ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "\t1", "＝1"]


@pytest.fixture(scope="module")
def write(stack, tmp_path_factory):
    """One day, far older than the feed, with a turn on either side of it and a fork."""
    session = f'=工单,"{secrets.token_hex(4)}\n'
    with SyncClient(settings=stack.settings) as client:
        client.score_turn(session, "Hello.", occurred=LONG_AGO - 1)
        for turn, user in enumerate(FORMULAS):
            own = {"turn": turn, "user_id": user, "occurred": LONG_AGO + turn, "tags": ("测试",)}
            client.score_turn(session, "太好了，我很开心！", role="user", **own)
        client.search("slow postgres query", session_id=session, turn="t", occurred=LONG_AGO + 9)
        client.intent("fix this bug", occurred=LONG_AGO + 10)
        client.score_turn(session, "Bye.", occurred=LONG_AGO + DAY_MS)
        client.fork(session)

    def write(name):
        file = tmp_path_factory.mktemp("records") / name
        span = ("--since", LONG_AGO, "--until", "2017-07-15T02:40Z")
        done = stack.command("records", *span, "--out", file)
        assert done.stderr == f"wrote 9 records to {file}\n"
        return file, session

    return write


def test_json_lines_are_flat_and_hold_nothing_made_from_text(write):
    file, session = write("day.jsonl")
    rows = list(map(json.loads, file.read_text().splitlines()))
    assert [row["user_id"] for row in rows if row["type"] == "turn_scored"] == FORMULAS
    assert {row["session_id"] for row in rows} == {session, None}
    assert not any(isinstance(value, dict | list) for row in rows for value in row.values())
    assert not {"text_hash", "query_hash", "vector", "other"} & {name for r in rows for name in r}


def test_no_cell_of_a_csv_file_is_a_formula(write):
    file, session = write("day.CSV")
    assert file.read_bytes().startswith(b"\xef\xbb\xbftimestamp,")
    with file.open(encoding="utf-8-sig", newline="") as text:
        rows = [row for row in csv.DictReader(text) if row["type"] == "turn_scored"]
    assert [row["user_id"] for row in rows] == [f"'{formula}" for formula in FORMULAS]
    assert (rows[0]["session_id"], rows[0]["tags"]) == (f"'{session}", '["测试"]')
    assert rows[0]["timestamp"] == "2017-07-14T02:40:00.000+00:00"


def test_duckdb_can_query_the_parquet_file(write):
    file, session = write("day.parquet")
    query = """SELECT session_id, dominant, count(*), avg(scores_pleasant) > 0.5,
        epoch_ms(min(timestamp)) FROM read_parquet(?) WHERE role = 'user' GROUP BY ALL"""
    assert duckdb.execute(query, [str(file)]).fetchall() == [
        (session, "pleasant", 7, True, LONG_AGO)
    ]


def test_a_wrong_time_or_ending_is_named_and_writes_nothing(stack, tmp_path):
    for since, name, cause in [("soon", "a.csv", "--since must be"), ("7d", "a.xlsx", ".parquet")]:
        done = stack.command("records", "--since", since, "--out", tmp_path / name)
        assert done.returncode == 1 and cause in done.stderr
    assert list(tmp_path.iterdir()) == []


async def test_tail_and_a_subscriber_see_a_session_become_troubled(stack, tmp_path):
    session, shown, printed = f"\x1b[2J{time.time_ns()}", tmp_path / "tail", tmp_path / "example"
    example = [sys.executable, EXAMPLES / "feed_subscriber.py"]
    async with stack.client() as client:
        await client.score_turn(session, "All done, I am so happy!")
        with (
            shown.open("w") as first,
            printed.open("w") as second,
            process(stack.settings, "tail", "--session", session, output=first) as tail,
            process(stack.settings, program=example, output=second),
        ):
            await eventually(lambda: shown.read_text() and "listening" in printed.read_text())
            for turn in range(3):
                await client.use("slow-query", ok=False, session_id=session, turn=turn)
            await client.score_turn(session, "I want to talk to a human.", role="user")
            await eventually(lambda: f"{session} is troubled" in printed.read_text())
            await eventually(lambda: "user: " in shown.read_text())
            tail.send_signal(signal.SIGINT)
            assert tail.wait(30) == 130
    lines = shown.read_text().splitlines()
    assert (
        len(lines) == 5 and "assistant: pleasant" in lines[0] and "slow-query, failed" in lines[1]
    )
    assert sum("TROUBLED" in line for line in lines) == 1 and "\x1b" not in shown.read_text()
