"""Downloads, in a process of their own, since the hub's library reads its variables once."""

import os
import subprocess
import sys

import pytest

from tests.support.model_hub import ModelHub, word_classifier

PROGRAM = """
import pathlib, sys
from turnstream.models import hub
assert "model.onnx" in hub.list_files("my/model")
hub.download("my/model", ["model.onnx"], pathlib.Path(sys.argv[1]))
"""


def download(hub, folder):
    environment = {name: value for name, value in os.environ.items() if name[:3] != "HF_"}
    return subprocess.run(
        [sys.executable, "-c", PROGRAM, folder / "got"],
        env=environment | hub.environment(folder / "cache"),
        capture_output=True,
        text=True,
    )


@pytest.mark.parametrize(("status", "advice"), [(404, "check the name"), (500, "try again later")])
def test_the_advice_fits_the_hubs_answer(tmp_path, status, advice):
    with ModelHub() as hub:
        hub.missing_status = status
        assert f"(it answered {status}); {advice}" in download(hub, tmp_path).stderr


def test_a_busy_mirror_of_xet_files_needs_only_its_address(tmp_path):
    with ModelHub() as hub:
        served = hub.repositories["my/model"] = word_classifier(tmp_path / "served", ["joy"])
        hub.busy = hub.xet = True
        done = download(hub, tmp_path)
    assert done.returncode == 0, done.stderr
    assert {method for method, _ in hub.refused} == {"GET", "HEAD"}
    assert "/xet" not in hub.fetched
    assert (tmp_path / "got/model.onnx").read_bytes() == (served / "model.onnx").read_bytes()
