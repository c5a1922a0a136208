import os
import subprocess
import sys

import pytest

from turnstream.cli.flags import take_settings
from turnstream.contract.errors import InvalidInput
from turnstream.settings import load_settings


@pytest.fixture(autouse=True)
def file(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "environ", {})
    monkeypatch.chdir(tmp_path)
    return tmp_path / "turnstream.toml"


def test_flags_win_over_variables_which_win_over_the_file(file):
    file.write_bytes('\ufeffport = 1\r\nthreads = 1\r\nnamespace = "file"\r\n'.encode())
    os.environ.update(TURNSTREAM_PORT="2", TURNSTREAM_THREADS="2")
    assert take_settings(["up", "--port", "3", "--skills", "a"]) == ["up", "--skills", "a"]
    settings = load_settings()
    assert (settings.port, settings.threads, settings.namespace) == (3, 2, "file")


def test_flags_of_every_shape():
    rest = take_settings(
        [
            *("--no-learning", "--llm-briefs", "search", "--intent-llm-in-stream", "false"),
            *("--allowed-hosts=a, b", "--synonyms", '[["生存曲线", "km"]]', "--", "--port"),
        ]
    )
    settings = load_settings()
    assert rest == ["search", "--", "--port"]
    assert (settings.learning, settings.llm_briefs) == (False, True)
    assert (settings.allowed_hosts, settings.synonyms) == (("a", "b"), (("生存曲线", "km"),))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('redis_ulr = "redis://x"', "`redis_ulr` in turnstream.toml .* did you mean `redis_url`"),
        ("port = 70000", "`port` in turnstream.toml is not valid"),
        ("port = ", "not valid TOML"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(file, content, message):
    file.write_text(content)
    with pytest.raises(InvalidInput, match=message):
        load_settings()


def test_a_bad_variable_or_flag_is_named():
    with pytest.raises(InvalidInput, match="--port is not valid"):
        take_settings(["--port", "http"])
    with pytest.raises(InvalidInput, match="--token needs a value"):
        take_settings(["--token"])
    os.environ["TURNSTREAM_TOKN"] = "x"
    with pytest.raises(InvalidInput, match="TURNSTREAM_TOKN is not a setting"):
        load_settings()


def test_secrets_stay_out_of_the_printed_settings():
    secrets = {"redis_url": "redis://:hush@x", "token": "hush", "llm_api_key": "hush"}
    assert "hush" not in repr(load_settings(**secrets))


def test_help_loads_no_heavy_library():
    run = [sys.executable, "-X", "importtime", "-m", "turnstream", "--help"]
    helped = subprocess.run(run, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in helped.stderr.splitlines()}
    assert "publish" in helped.stdout and "cyclopts" in imported
    assert not imported & {"numpy", "onnxruntime", "tokenizers", "redis", "litestar", "mcp"}
