"""What `turnstream connect` prints works as pasted, and so do the example hosts."""

import asyncio
import json
import os
import subprocess
import sys
import tomllib
from dataclasses import replace
from pathlib import Path

import pytest
import yaml

from tests.support.running import PATIENCE, environment, eventually, gateway
from tests.support.skill_files import EXAMPLES, write_skill
from turnstream.cli.connect import connect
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
    printed, monkeypatch, host
):
    monkeypatch.setenv("TURNSTREAM_TOKEN", "sesame")
    output = await printed(host, agent_id="ada", catalog="team", skills=[EXAMPLES])
    prose = output.replace("\n# ", " ")
    for needed in ("ada", "team", "The cost", "To undo", "Estimate", "TURNSTREAM_TOKEN"):
        assert needed in prose
    assert "sesame" not in output


async def test_claude_code_hides_exactly_the_skills_that_its_server_syncs(printed, tmp_path):
    write_skill(tmp_path / ".claude/skills", "of-the-project")
    write_skill(tmp_path / "user/.claude/skills", "周报")
    files = files_of(await printed("claude-code", json=True))
    assert list(json.loads(files[".claude/settings.json"])["skillOverrides"]) == [
        "of-the-project",
        "周报",
    ]
    arguments = json.loads(files[".mcp.json"])["mcpServers"]["turnstream"]["args"]
    assert arguments[-2:] == [
        f"--skills={tmp_path / root}/skills" for root in (".claude", "user/.claude")
    ]


async def test_codexs_command_publishes_a_turn_and_succeeds_silently_in_an_outage(
    stack, printed, monkeypatch
):
    monkeypatch.setenv("TURNSTREAM_TOKEN", "sesame")

    def run_hook(**payload):
        done = subprocess.run(
            hooks[payload["hook_event_name"]][0]["hooks"][0]["command"],
            shell=True,
            input=json.dumps({"session_id": "codex-1", "turn_id": "1", **payload}),
            env={name: os.environ[name] for name in ("PATH", "TURNSTREAM_TOKEN")},
            capture_output=True,
            text=True,
        )
        return done.returncode, done.stdout, done.stderr

    monkeypatch.setenv("TURNSTREAM_HOOK_TIMEOUT", "30")
    async with gateway(replace(stack.settings, token="sesame", hook_timeout=30)) as http:
        files = files_of(
            await printed("codex", url=str(http.base_url), agent_id=AWKWARD, json=True)
        )
        hooks = json.loads(files["~/.codex/hooks.json"])["hooks"]
        prompt = {"hook_event_name": "UserPromptSubmit", "prompt": "帮我写一下这周的周报"}
        assert "- 周报: " in (await asyncio.to_thread(run_hook, **prompt))[1]
        stop = {"hook_event_name": "Stop", "last_assistant_message": "Done."}
        assert await asyncio.to_thread(run_hook, **stop) == (0, "{}", "")
    assert run_hook(**stop) == (0, "", "")

    config = tomllib.loads(files["~/.codex/config.toml"])
    assert f"--agent-id={AWKWARD}" in config["mcp_servers"]["turnstream"]["args"]
    async with stack.client() as client:

        async def scored():
            return (await client.session("codex-1")).emotion.turns == 1

        await eventually(scored)
        records = (await client.records("codex-1")).records
    assert [r["agent_id"] for r in records if r["type"] == "searched"] == [AWKWARD]


@pytest.mark.parametrize(
    ("options", "named"),
    [({"url": "localhost:8400"}, "--url"), ({"skills": [Path("nowhere")]}, "nowhere")],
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
