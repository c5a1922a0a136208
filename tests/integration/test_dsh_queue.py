"""The plugin's queue, in Node. tests/external/test_dsh.py runs the rest in the real DSH."""

import json
import subprocess
from importlib.resources import files
from pathlib import Path

from tests.support.running import PATIENCE


def test_turns_outlast_an_outage_in_order_and_only_the_oldest_are_dropped(tmp_path):
    driver = Path(__file__).parents[1] / "support" / "dsh_queue.mjs"
    plugin = files("turnstream.hosts") / "dsh-plugin.mjs"
    printed = subprocess.check_output(["node", driver, plugin, tmp_path], timeout=PATIENCE)
    *turns, last = json.loads(printed)
    texts = [(turn["turn"], turn["text"]) for turn in turns]
    assert texts == [(2, "the last message"), (5, "cut \ufffd"), (6, "好了")]
    assert [call["outcome"] for call in last["calls"]] == ["ok", "error", "rejected"]
    assert (last["interrupted"], last["tags"]) == (True, ["project:shop"])
    assert last["sent"] == "Bearer sesame", "the token of this machine's `up` is found"
