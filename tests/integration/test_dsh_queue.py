"""The plugin's queue, in Node. tests/external/test_dsh.py runs the rest in the real DSH."""

import json
import subprocess
from importlib.resources import files
from pathlib import Path

import pytest

from tests.support.running import PATIENCE


def test_turns_outlast_an_outage_in_order_and_only_the_oldest_are_dropped():
    driver = Path(__file__).parents[1] / "support" / "dsh_queue.mjs"
    plugin = files("turnstream.hosts") / "dsh-plugin.mjs"
    printed = subprocess.check_output(["node", driver, plugin], timeout=PATIENCE)
    assert json.loads(printed) == [[2, "the last message"], [5, "cut \ufffd"], [6, "好了"]]


@pytest.mark.parametrize(
    ("file", "name"), [("plugin", "turnstream"), ("widget", "turnstream-widget")]
)
def test_the_paths_that_the_first_release_printed_still_load(file, name):
    script = (
        "const { name, apply } = await import(process.argv[1]); console.log(name, typeof apply)"
    )
    path = files("turnstream") / f"gateway/hosts/dsh-{file}.mjs"
    command = ["node", "--input-type=module", "--eval", script, path]
    assert subprocess.check_output(command, text=True, timeout=PATIENCE) == f"{name} function\n"
