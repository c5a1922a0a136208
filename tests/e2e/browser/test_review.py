"""`turnstream review`, as a new user runs it, and its page in a browser."""

import json
import signal
import stat
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.browser import HOSTILE, PHONE, tabs
from tests.support.running import COMMAND, PATIENCE, environment
from turnstream.intent.file import read_intents
from turnstream.settings import Settings

EXAMPLES = Path(__file__).parents[3] / "examples"
CONVERSATIONS = EXAMPLES / "conversations.jsonl"
INTENTS = ("--intents", EXAMPLES / "conversations.intents.toml")


@pytest.fixture
def folder():
    """Short, since a socket's path is limited. It is the command's home and temporary folder."""
    with tempfile.TemporaryDirectory() as name:
        yield Path(name)


def started(folder, *arguments):
    # Settings of a real deployment, which the review must neither use nor obey.
    settings = Settings(home=folder / "home", redis_url="redis://127.0.0.1:1")
    variables = environment(settings, retention_days=0.001, timezone="Asia/Shanghai")
    return subprocess.Popen(
        [*COMMAND, "review", *map(str, arguments)],
        env={**variables, "TMPDIR": str(folder)},
        cwd=folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def review(folder, *arguments):
    process = started(folder, *arguments)
    return *process.communicate(timeout=2 * PATIENCE), process.returncode


def test_the_examples_become_a_page_of_findings_and_nothing_else_is_left(browser, folder, tmp_path):
    out = folder / "review.html"
    out.touch(0o644)
    printed, errors, status = review(folder, CONVERSATIONS, *INTENTS)
    assert status == 0, errors
    assert list(folder.iterdir()) == [out] and stat.S_IMODE(out.stat().st_mode) == 0o600
    assert "in 48 conversations" in printed and "1. The intent “refund” draws pushback" in printed

    with tabs(browser, out.as_uri()) as open_tab:
        page = open_tab(out.as_uri(), viewport=PHONE)
        expect(page.locator("header")).to_contain_text("2026-12-07 to 2026-12-20, in Asia/Shanghai")
        findings = page.locator("#findings li").all_inner_texts()
        assert [f"{n}. {says}" in printed for n, says in enumerate(findings, 1)] == [True] * 3
        expect(page.locator("#where")).to_contain_text("release-2")
        failing = page.locator("#failing_tools tr").nth(1).locator("td").all_inner_texts()
        assert failing == ["create_return_label", "8 (67%)", "12", "0"]
        expect(page.locator("#corrections")).to_contain_text("store credit")
        assert "store credit" in findings[1]

        worst = page.locator(".conversation", has_text="chat-110")
        said = [" ".join(text.split()) for text in worst.locator(".exchange p").all_inner_texts()]
        assert "I want to return the headphones" in said[0] and "on its way by email" in said[1]
        expect(worst.locator(".bad").last).to_contain_text("Let me talk to a real person.")
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]

        blocks = page.locator("#uncovered pre").all_text_contents()
    (tmp_path / "intents.toml").write_text("\n".join(blocks))
    examples = [
        " ".join(each.examples) for each in read_intents(tmp_path / "intents.toml").values()
    ]
    assert any("address" in each and "地址" in each and "invoice" not in each for each in examples)


def test_a_period_in_chinese_keeps_what_people_typed_as_text(browser, folder):
    def conversation(name, day):
        said = [f"{HOSTILE} 帮我订机票", "订好了", f"还是不对，我要转人工 {HOSTILE}", "</details>"]
        messages = [
            {"role": ("user", "assistant")[place % 2], "content": text}
            for place, text in enumerate(said)
        ]
        when = f"2026-11-{day}T17:00:00Z"
        return json.dumps({"id": name, "occurred": when, "tags": [HOSTILE], "messages": messages})

    lines = [conversation("old", "01"), conversation("before", "08"), "{not json"]
    lines += [conversation(f"{HOSTILE}{day}", day) for day in ("09", "10")]
    (folder / "chats.jsonl").write_text("\n".join(lines))
    period = ("--since", "2026-11-10", "--until", "2026-11-12", "--language", "zh")
    printed, errors, status = review(folder, "chats.jsonl", *period, "--out", "页.html")
    assert status == 0 and "line 3" in errors and "4 requests in 2 conversations" in printed

    address = (folder / "页.html").as_uri()
    with tabs(browser, address) as open_tab:
        page = open_tab(address)
        expect(page.locator(".cards")).to_contain_text("上一时段为 50.0%")
        expect(page.locator("#where")).to_contain_text(HOSTILE)
        expect(page.locator(".bad").first).to_contain_text(f"我要转人工 {HOSTILE}")
        assert page.locator("img").count() == 0 and page.locator(".conversation").count() == 2


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing.jsonl"], "does not exist"),
        ([CONVERSATIONS, "--out", "no/review.html"], "cannot write in no"),
        ([CONVERSATIONS, "--since", "last week"], "`since` must be a date"),
    ],
)
def test_a_mistake_is_named_before_anything_starts(folder, arguments, cause):
    _, errors, status = review(folder, *arguments)
    assert status == 1 and cause in errors and "loading" not in errors
    assert list(folder.iterdir()) == []


def test_a_review_that_is_stopped_leaves_nothing(folder):
    process = started(folder, CONVERSATIONS)
    while not list(folder.glob("*/redis.sock")):
        assert process.poll() is None, process.communicate()
        time.sleep(0.05)
    process.send_signal(signal.SIGTERM)
    _, errors = process.communicate(timeout=PATIENCE)
    assert process.returncode == 130 and "Traceback" not in errors
    assert list(folder.iterdir()) == []
