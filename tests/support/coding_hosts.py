"""A user of the real Claude Code or Codex, in a home of their own, with a scripted model."""

import json
import os
import subprocess
from contextlib import contextmanager
from uuid import uuid4

from tests.support.running import COMMAND, PATIENCE
from tests.support.skill_files import write
from tests.support.streaming_model import Call


def search(query):
    return Call("mcp__turnstream__capability_search", {"query": query})


def load(name, **more):
    return Call("mcp__turnstream__capability_load", {"name": name, **more})


class User:
    """The host knows turnstream only by what `connect` wrote: not its home, nor its token."""

    def __init__(self, home, model, turnstream_home):
        self.home, self.model, self.turnstream_home = home, model, turnstream_home
        self.project = self.new_project("project")
        self.catalog = uuid4().hex[:8]
        self.variables = {}

    def new_project(self, name):
        subprocess.run(["git", "init", "-q", self.home / name], check=True)
        return self.home / name

    def start(self, *command, cwd=None, model=None):
        url = (model or self.model).url
        variables = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.home),
            "HTTP_PROXY": url,
            "HTTPS_PROXY": url,
            "NO_PROXY": "127.0.0.1",
            "ANTHROPIC_BASE_URL": url,
            "ANTHROPIC_API_KEY": "scripted",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            # It is on by default, except with a base URL of one's own.
            "ENABLE_TOOL_SEARCH": "true",
            # A busy machine must not decide whether the server is there for the first prompt.
            "MCP_TIMEOUT": str(PATIENCE * 1000),
            "MCP_CONNECT_TIMEOUT_MS": str(PATIENCE * 1000),
        }
        variables |= self.variables
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        return subprocess.Popen(command, cwd=cwd or self.project, env=variables, text=True, **pipes)

    def run(self, *command, cwd=None):
        with self.start(*command, cwd=cwd) as process:
            try:
                output = process.communicate(timeout=3 * PATIENCE)[0]
            finally:
                process.kill()
        assert process.returncode == 0, output
        return output

    def turnstream(self, *arguments):
        return self.run(*COMMAND, *map(str, arguments), f"--home={self.turnstream_home}")

    def connect(self, *options):
        return self.turnstream("connect", self.HOST, "--write", "--catalog", self.catalog, *options)

    def say(self, prompt, *steps, cwd=None):
        """One session of one turn. Returns its id, and each request that the model got, as text."""
        self.model.script(*steps)
        self.output = self.run(*self.COMMAND, prompt, cwd=cwd)
        events = [json.loads(line) for line in self.output.splitlines()]
        session = next(event[self.SESSION] for event in events if self.SESSION in event)
        return session, [json.dumps(one, ensure_ascii=False) for one in self.model.requests]


class ClaudeUser(User):
    HOST, SESSION, SKILLS, TYPED = "claude-code", "session_id", ".claude/skills", "/"
    COMMAND = ("claude", "--output-format", "stream-json", "--verbose", "-p")

    @contextmanager
    def window(self, model):
        """Yields a function that has one more turn in the same process, and gives its session."""
        with self.start(*self.COMMAND, "--input-format", "stream-json", model=model) as process:

            def say(prompt, *steps):
                model.script(*steps)
                message = {"type": "user", "message": {"role": "user", "content": prompt}}
                print(json.dumps(message), file=process.stdin, flush=True)
                events = map(json.loads, process.stdout)
                return next(event for event in events if event["type"] == "result")["session_id"]

            yield say


class CodexUser(User):
    HOST, SESSION, SKILLS, TYPED = "codex", "thread_id", ".agents/skills", "$"
    PATIENT = f"--config=mcp_optional_startup_grace_ms={PATIENCE * 1000}"
    COMMAND = ("codex", PATIENT, "exec", "--json")

    def __init__(self, home, model, turnstream_home):
        """Its default model, unlike an unknown one, has tool search."""
        super().__init__(home, model, turnstream_home)
        self.config = write(
            home / ".codex/config.toml",
            'model_provider = "scripted"\ncheck_for_update_on_startup = false\n'
            "analytics.enabled = false\n"
            f'model_providers.scripted = {{name = "scripted", base_url = "{model.url}"}}\n'
            f'\n[projects."{self.project}"]\ntrust_level = "trusted"\n',
        )

    def connect(self, *options):
        output = super().connect(*options)
        self.trust_hooks()
        return output

    def trust_hooks(self):
        """What /hooks saves when the user approves them."""
        with self.app_server() as (ask, _):
            hooks = ask("hooks/list")["data"][0]["hooks"]
        self.add_config(
            *(
                f'[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"'
                for hook in hooks
            )
        )

    def add_config(self, *tables):
        write(self.config, "\n".join([self.config.read_text(), *tables, ""]))

    @contextmanager
    def app_server(self):
        with self.start("codex", self.PATIENT, "app-server") as server:
            messages = map(json.loads, server.stdout)

            def ask(method, **params):
                question = {"id": method, "method": method, "params": params}
                print(json.dumps(question), file=server.stdin, flush=True)
                return next(one for one in messages if one.get("id") == method)["result"]

            ask("initialize", clientInfo={"name": "test", "version": "1"})
            yield ask, messages

    @contextmanager
    def window(self, model):
        with self.app_server() as (ask, messages):
            provider = {"model_providers.scripted.base_url": model.url}
            thread = ask("thread/start", cwd=str(self.project), config=provider)["thread"]["id"]

            def say(prompt, *steps):
                model.script(*steps)
                ask("turn/start", threadId=thread, input=[{"type": "text", "text": prompt}])
                next(one for one in messages if one.get("method") == "turn/completed")
                return thread

            yield say
