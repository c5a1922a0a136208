"""What `turnstream connect` prints works as pasted, and so do the example hosts."""

import json
import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import yaml

from tests.support.running import PATIENCE, environment
from tests.support.skill_files import EXAMPLES, write_skill
from turnstream.cli.connecting.connect import connect
from turnstream.contract.errors import InvalidInput

HOSTS = Path(__file__).parents[2] / "deploy" / "hosts"
AWKWARD = 'it\'s "小明" & $(id) #1'


@pytest.fixture
def printed(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    monkeypatch.setenv("TURNSTREAM_HOME", str(tmp_path / "home"))

    async def run(host, **options):
        await connect(host, **options)
        return capsys.readouterr().out

    return run


def files_of(output):
    return {step["file"]: step["text"] for step in json.loads(output)["steps"] if step["file"]}


def test_dshs_whole_output_is_a_patch_that_names_the_running_gateway(stack):
    ((plugin, widget),) = (
        row["insert"] for row in yaml.safe_load(stack.command("connect", "dsh").stdout)
    )
    assert plugin["config"]["url"] == widget["config"]["url"] == stack.url
    assert Path(plugin["name"]).is_file()
    assert Path(widget["name"]).is_file()


@pytest.mark.parametrize("host", ["dsh", "claude-code", "codex", "mcp"])
async def test_each_host_is_told_the_cost_and_the_undoing_and_never_the_token(
    printed, monkeypatch, tmp_path, host
):
    monkeypatch.setenv("TURNSTREAM_TOKEN", "sesame")
    options = {"agent_id": "ada", "catalog": "team", "url": "https://gateway.example"}
    output = await printed(host, skills=[EXAMPLES] * (host != "dsh"), **options)
    prose = output.replace("\n# ", " ")
    for needed in ("ada", "team", "The cost", "To undo", "TURNSTREAM_TOKEN"):
        assert needed in prose
    assert host == "dsh" or "Estimate" in prose
    assert "sesame" not in output
    assert list(tmp_path.iterdir()) == []


async def test_what_is_printed_is_what_write_merges_whatever_the_skills(printed, tmp_path):
    files = files_of(await printed("codex", agent_id=AWKWARD, json=True))
    write_skill(tmp_path / ".agents/skills", "added-later")
    await printed("codex", agent_id=AWKWARD, write=True)
    for name, text in files.items():
        assert Path(name).expanduser().read_text().strip() == text
    config = tomllib.loads(files["~/.codex/config.toml"])
    assert f"--agent-id={AWKWARD}" in config["mcp_servers"]["turnstream"]["args"]


async def test_people_who_share_a_gateway_get_catalogues_of_their_own(printed):
    remote = json.loads(await printed("codex", url="https://gateway.example", json=True))
    assert remote["catalog"].startswith("codex@")
    assert json.loads(await printed("codex", json=True))["catalog"] == "codex"


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"url": "localhost:8400"}, "--url"),
        ({"skills": [Path("nowhere")]}, "nowhere"),
        ({"write": True}, "--write"),
        ({"project": True}, "--project"),
        ({"allow": ["notes"]}, "--allow"),
    ],
)
async def test_a_bad_option_is_refused_by_name(printed, options, named):
    with pytest.raises(InvalidInput, match=named):
        await printed("mcp", **options)


def test_the_python_host_uses_all_three_services(stack):
    output = subprocess.check_output(
        [sys.executable, HOSTS / "python_host.py", "my postgres query is slow"],
        env=environment(stack.settings),
        text=True,
        timeout=PATIENCE,
    )
    assert output.startswith("intent: ")
    assert output.splitlines()[1:] == ["skill: slow-query", "mood: pleasant"]


def test_the_redis_cli_host_reaches_the_sessions_own_partition(stack):
    variables = {"PATH": os.environ["PATH"], "REDIS_URL": stack.settings.redis_url}
    for text, mood in [('我很开心！"quoted"\n\\', "pleasant"), ("I am so sad.", "sad")]:
        command = [HOSTS / "redis_host.sh", "会话 {7}", text]
        record = json.loads(subprocess.check_output(command, env=variables, timeout=PATIENCE))
        assert (record["dominant"], record["length"]) == (mood, len(text))
    assert stack.http.get("/v1/sessions/会话 {7}").json()["emotion"]["turns"] == 2
