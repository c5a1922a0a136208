"""The real Claude Code and Codex, configured by `turnstream connect`: `make test-coding-hosts`."""

import json
import os
import subprocess

import pytest

from tests.support.many_skills import TARGET, TARGET_PROMPT, tokens, write_many_skills
from tests.support.running import COMMAND, PATIENCE, eventually, up
from tests.support.skill_files import write
from tests.support.streaming_model import Call, StreamingModel
from turnstream.settings import Settings

pytestmark = pytest.mark.timeout(900)

TOKEN = "sesame"
REPLY = "I am so happy, this is wonderful!"
STEPS = (
    Call("mcp__turnstream__capability_search", {"query": "feed a sourdough starter"}),
    Call("mcp__turnstream__capability_load", {"name": TARGET}),
    REPLY,
)


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    with up(Settings(home=tmp_path_factory.mktemp("home")), token=TOKEN, hook_timeout=30) as stack:
        yield stack


class User:
    """A home and a project of their own, where every request goes to the scripted model."""

    def __init__(self, home, model, skills):
        self.home, self.model, self.project = home, model, home / "project"
        write_many_skills(self.project / skills)
        self.variables = {
            "PATH": os.environ["PATH"],
            "HOME": str(home),
            "HTTP_PROXY": model.url,
            "HTTPS_PROXY": model.url,
            "NO_PROXY": "127.0.0.1",
            "ANTHROPIC_BASE_URL": model.url,
            "ANTHROPIC_API_KEY": "scripted",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "TURNSTREAM_TOKEN": TOKEN,
            "TURNSTREAM_HOOK_TIMEOUT": "30",
        }

    def start(self, *command):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        return subprocess.Popen(command, cwd=self.project, env=self.variables, text=True, **pipes)

    def run(self, *command, steps=()):
        self.model.script(*steps)
        with self.start(*command) as process:
            try:
                output = process.communicate(timeout=3 * PATIENCE)[0]
            finally:
                process.kill()
        assert process.returncode == 0, output
        return output

    def connect(self, host, stack):
        options = ["--url", stack.url, "--catalog", host, "--json"]
        steps = json.loads(self.run(*COMMAND, "connect", host, *options))["steps"]
        for step in filter(lambda step: step["file"], steps):
            path = self.project / step["file"].replace("~", str(self.home))
            parts = [path.read_text() if path.exists() else "", step["text"] + "\n"]
            write(path, "".join(parts if step["text"].startswith("[") else reversed(parts)))


async def assert_it_is_routed(user, stack, command):
    """After one session, which syncs the skills. Returns the tokens of the first request."""
    user.run(*command, steps=STEPS)
    user.run(*command, steps=STEPS)
    first, searched, loaded = (json.dumps(request) for request in user.model.requests)
    assert "200 skills and tools" in first
    assert "These may fit this request" in first
    assert "audit-kafka" not in first
    assert f"1. {TARGET}" in searched
    assert "Equal weights of rye and water." in loaded
    async with stack.client() as client:

        async def scored():
            views = [await client.session(one.session_id) for one in await client.sessions(2)]
            return any((v.emotion.turns, v.emotion.dominant) == (1, "pleasant") for v in views)

        await eventually(scored)
    return tokens(user.model.requests[0])


async def test_claude_code_connects_as_printed_and_its_prompt_shrinks(stack, tmp_path):
    with StreamingModel() as model:
        user = User(tmp_path, model, ".claude/skills")
        user.run("claude", "-p", TARGET_PROMPT)
        alone = tokens(model.requests[-1])
        user.connect("claude-code", stack)
        # What the user says yes to when Claude Code first opens the project.
        accepted = {"hasTrustDialogAccepted": True, "enabledMcpjsonServers": ["turnstream"]}
        write(tmp_path / ".claude.json", json.dumps({"projects": {str(user.project): accepted}}))
        routed = await assert_it_is_routed(user, stack, ["claude", "-p", TARGET_PROMPT])
    print(f"\nClaude Code's request: {alone} tokens alone, {routed} routed")
    assert routed < alone


async def test_codex_connects_as_printed_and_its_prompt_shrinks(stack, tmp_path):
    with StreamingModel() as model:
        user = User(tmp_path, model, ".agents/skills")
        config = write(
            tmp_path / ".codex/config.toml",
            'model = "scripted"\nmodel_provider = "scripted"\ncheck_for_update_on_startup = false\n'
            "analytics.enabled = false\nfeatures.plugins = false\n"
            f'model_providers.scripted = {{name = "scripted", base_url = "{model.url}"}}\n',
        )
        command = ["codex", "exec", "--skip-git-repo-check", TARGET_PROMPT]
        user.run(*command)
        alone = tokens(model.requests[-1])
        user.connect("codex", stack)
        write(config, config.read_text() + trust_in_hooks(user))
        routed = await assert_it_is_routed(user, stack, command)
    print(f"\nCodex's request: {alone} tokens alone, {routed} routed")
    assert routed < alone


def trust_in_hooks(user):
    """What /hooks saves when the user approves them."""
    questions = [
        ("initialize", {"clientInfo": {"name": "test", "version": "1"}}),
        ("hooks/list", {}),
    ]
    with user.start("codex", "app-server") as server:
        for method, params in questions:
            question = {"id": method, "method": method, "params": params}
            print(json.dumps(question), file=server.stdin, flush=True)
            answer = next(one for one in map(json.loads, server.stdout) if one.get("id") == method)
    return "".join(
        f'[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"\n'
        for hook in answer["result"]["data"][0]["hooks"]
    )
