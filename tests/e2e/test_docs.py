"""The docs' examples run, and their links and lists are true."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from scripts.schemas import schema_files
from tests.support.running import environment
from turnstream.cli import flags
from turnstream.cli.main import app
from turnstream.settings import SETTING_TYPES

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("README*.md"), *ROOT.glob("docs/*.md")])


def blocks(language):
    return [
        pytest.param(code, id=f"{page.name}-{number}")
        for page in PAGES
        for number, code in enumerate(
            re.findall(rf"^```(?:{language})\n(.*?)^```", page.read_text(), re.S | re.M), 1
        )
    ]


def lines_starting(start):
    found = (
        line.strip().removeprefix("$ ").removeprefix(".venv/bin/")
        for block in blocks("sh|bash|console")
        for line in block.values[0].replace("\\\n", " ").splitlines()
    )
    return list(dict.fromkeys(line for line in found if line.startswith(start)))


def aimed_at(stack, example):
    return re.sub(r"(http://)?(localhost|127\.0\.0\.1):8400", stack.url, example)


@pytest.mark.parametrize("code", blocks("python"))
def test_a_python_example_runs(default_stack, code):
    run = [sys.executable, "-c", aimed_at(default_stack, code)]
    variables = environment(default_stack.settings)
    ran = subprocess.run(run, env=variables, cwd=ROOT, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr


@pytest.mark.parametrize("line", lines_starting("curl"))
def test_a_curl_example_succeeds(default_stack, line):
    line = aimed_at(default_stack, line).replace("curl", "curl --fail-with-body", 1)
    variables = environment(default_stack.settings)
    variables["PATH"] = f"{Path(sys.executable).parent}:{variables['PATH']}"
    assert subprocess.run(line, shell=True, env=variables, cwd=ROOT).returncode == 0


@pytest.mark.parametrize("line", lines_starting("turnstream "))
def test_a_command_is_one_that_the_program_takes(line, monkeypatch):
    monkeypatch.setattr(flags.os, "environ", {})
    words = shlex.split(re.split(r" [|>&]", line)[0], comments=True)
    app.parse_args(flags.take_settings(words[1:]), exit_on_error=False)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_setting_is_listed_and_no_other():
    listed = re.findall(r"^\| `(\w+)` \|", (ROOT / "docs/settings.md").read_text(), re.M)
    signs = re.findall(r"^\| `(\w+)` \|.*\| 0\.\d+", (ROOT / "docs/trouble.md").read_text(), re.M)
    listed += [f"trouble_{name}" for name in (*signs, "fade") if name != "bad_rating"]
    assert sorted(listed) == sorted(SETTING_TYPES)


def test_every_route_is_in_the_docs():
    text = re.sub(r"\{\w+\}", "{}", "".join(page.read_text() for page in PAGES))
    paths = re.findall(r'^    "(/v1/.*)": \{', schema_files()["openapi.json"].decode(), re.M)
    routes = [re.sub(r"\{\w+\}", "{}", path) for path in paths]
    assert routes and [route for route in routes if route not in text] == []
