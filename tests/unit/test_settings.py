import os
import shlex
import subprocess
import sys

import pytest

from turnstream.cli.flags import _is_read, take_settings
from turnstream.contract.errors import InvalidInput
from turnstream.settings import SETTING_TYPES, load_settings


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
            *("--no-learning", "--llm-briefs", "up", "--intent-llm-in-stream", "false"),
            *("--allowed-hosts=a, b", "--synonyms", '[["生存曲线", "km"]]', "--", "--port"),
        ]
    )
    settings = load_settings()
    assert rest == ["up", "--", "--port"]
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
        take_settings(["up", "--port", "http"])
    with pytest.raises(InvalidInput, match="--token needs a value"):
        take_settings(["up", "--token"])
    os.environ["TURNSTREAM_TOKN"] = "x"
    with pytest.raises(InvalidInput, match="TURNSTREAM_TOKN is not a setting"):
        load_settings()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("session erase s --port 8401", "does not read --port"),
        ("search tides --no-learning", "does not read --learning"),
        ("report --timezone Asia/Tokyo", "does not read --timezone"),
        ("worker emotion --port 9000", "does not read --port"),
        ("worker emotion --ranker bigram", "does not read --ranker"),
        ("worker intent --llm-briefs", "does not read --llm-briefs"),
        ("worker relay --threads 2", "does not read --threads"),
        ("eval emotion rows.csv --intent-threshold 0.4", "does not read --intent-threshold"),
        ("model prepare --namespace look", "does not read --namespace"),
        ("connect dsh --mcp-timeout 9", "does not read --mcp-timeout"),
        ("connect codex --namespace look", "does not read --namespace"),
        ("catalog sync . --push http://h --namespace look", "does not read --namespace"),
        ("session erase s --home ''", "--home needs a value"),
        ("up --allowed-hosts a --allowed-hosts b", "given twice"),
    ],
)
def test_a_flag_that_would_be_ignored_is_refused(line, cause):
    with pytest.raises(InvalidInput, match=cause):
        take_settings(shlex.split(line))


def test_every_setting_is_a_flag_of_the_process_that_reads_it():
    processes = [["gateway"], ["mcp"]]
    processes += [["worker", name] for name in ("emotion", "skills", "intent", "relay")]
    assert [n for n in SETTING_TYPES if not any(_is_read(n, each) for each in processes)] == []


def test_secrets_stay_out_of_the_printed_settings():
    secrets = {"redis_url": "redis://:hush@x", "token": "hush", "llm_api_key": "hush"}
    assert "hush" not in repr(load_settings(**secrets))


def test_help_loads_no_heavy_library():
    run = [sys.executable, "-X", "importtime", "-m", "turnstream", "--help"]
    helped = subprocess.run(run, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in helped.stderr.splitlines()}
    assert "publish" in helped.stdout and "cyclopts" in imported
    assert not imported & {"numpy", "onnxruntime", "tokenizers", "redis", "litestar", "mcp"}
