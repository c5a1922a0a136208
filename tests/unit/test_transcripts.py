"""What is taken from a host's transcript, and what is not conversation."""

import json

import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from tests.support import transcripts as t
from tests.support.skill_files import write
from turnstream.contract.errors import InvalidInput
from turnstream.history import claude_code, codex
from turnstream.history.files import Transcript, find_transcripts

START = 1_790_000_000


def read(host, path):
    return [(step.skill or step.kind, step.text) for step in Transcript(host, path).steps()]


def test_claude_code_gives_what_was_typed_the_last_reply_and_the_skills_that_loaded(tmp_path):
    queued = {"type": "queued_command", "prompt": "要全麦的", "commandMode": "prompt"}
    rows = [
        {"type": "api-request-blob", "message": {"role": "user", "content": "a copy"}},
        t.user("<system-reminder>Be nice.</system-reminder>\nmake a loaf", promptId="p1"),
        *t.skill_call("bake"),
        *t.skill_call("nope", failed=True),
        t.user("a subagent's task", isSidechain=True),
        {"type": "attachment", "attachment": queued},
        t.assistant({"type": "thinking", "thinking": "Hmm."}, message_id="m"),
        t.assistant("Baked.", message_id="m"),
        t.assistant("Enjoy.", message_id="m"),
        t.user("This session is being continued", isCompactSummary=True),
        t.command("model", "opus"),
        t.user("<local-command-stdout>Set the model</local-command-stdout>"),
        t.command("deploy", "the shop"),
        t.user("The skill's body", isMeta=True),
        t.assistant("API Error: 500", isApiErrorMessage=True),
        t.assistant("Shipped."),
        t.user([{"type": "text", "text": "[Request interrupted by user]"}]),
        t.user("<bash-input>ls</bash-input>"),
    ]
    path = t.save(tmp_path / "s.jsonl", rows, START)
    assert read("claude-code", path) == [
        ("user", "make a loaf"),
        ("bake", "make a loaf"),
        ("user", "要全麦的"),
        ("assistant", "Baked.\nEnjoy."),
        ("user", "/deploy the shop"),
        ("deploy", "the shop"),
        ("assistant", "Shipped."),
    ]
    first = Transcript("claude-code", path).steps()[0]
    assert (first.place.session_id, first.turn, first.place.time) == ("s", "p1", (START + 1) * 1000)


def test_a_skill_used_after_a_mere_yes_is_for_the_request_before(tmp_path):
    rows = [t.user("make a loaf"), t.assistant("Rye?"), t.user("ok"), *t.skill_call("bake")]
    steps = read("claude-code", t.save(tmp_path / "s.jsonl", rows, START))
    assert steps[-1] == ("bake", "make a loaf")


@pytest.mark.parametrize("form", ["items", "events", "neither"])
def test_codex_gives_each_message_once_and_the_skills_that_were_read(tmp_path, form):
    def shell(line):
        return t.codex_item(type="function_call", name="shell", arguments=json.dumps({"cmd": line}))

    reading, removing = shell("sed -n 1,99p ~/skills/bake/SKILL.md"), shell("rm a/old/SKILL.md")
    chosen = t.codex_sent("user", "<skill>\n<name>deploy</name>\nThe body.\n</skill>")
    rows = [
        t.codex_meta("s"),
        *t.codex_turn("t1", "make a loaf", "Baked.", reading, removing, form=form),
        *t.codex_turn("t2", "$deploy 商店", "Shipped.", chosen, form=form),
    ]
    path = t.save(tmp_path / "rollout.jsonl", rows, START)
    expected = [
        ("user", "make a loaf"),
        ("bake", "make a loaf"),
        ("assistant", "Baked."),
        ("user", "$deploy 商店"),
        ("deploy", "商店"),
        ("assistant", "Shipped."),
    ]
    assert read("codex", path) == expected
    packed = write(tmp_path / "old.jsonl.zst", zstandard.compress(path.read_bytes()))
    assert read("codex", packed) == expected


def test_a_codex_subagent_is_no_conversation(tmp_path):
    rows = [
        t.codex_meta("s", source={"subagent": "review"}),
        *t.codex_turn("t", "Review.", "Fine."),
    ]
    assert read("codex", t.save(tmp_path / "rollout.jsonl", rows, START)) == []


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_bad_line_is_named_and_a_half_written_last_one_is_not(tmp_path, end):
    path = t.save(tmp_path / "s.jsonl", [t.user("cut \ud83d"), t.assistant("Done.")], START)
    write(path, "\ufeff" + (path.read_text() + 'oops\n\n{"type": "us').replace("\n", end))
    transcript = Transcript("claude-code", path)
    assert [step.text for step in transcript.steps()] == ["cut ?", "Done."]
    assert transcript.problem == "line 3 is not JSON in UTF-8"


def test_each_hosts_own_folder_is_the_default(tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "claude"))
    monkeypatch.setenv("CODEX_HOME", str(tmp_path / "codex"))
    path = write(tmp_path / "codex/archived_sessions/a.jsonl", "")
    write(tmp_path / "codex/history.jsonl", "")
    assert [each.path for each in find_transcripts("codex", None)] == [path]
    with pytest.raises(InvalidInput, match=r"claude/projects holds no \.jsonl"):
        find_transcripts("claude-code", None)


FIELDS = ["type", "message", "content", "payload", "item", "text", "role", "attachment", "input"]
WORDS = ["user", "assistant", "message", "text", "response_item", "event_msg", "tool_use", None, 1]
VALUES = st.recursive(
    st.sampled_from(WORDS),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(FIELDS), inner),
    max_leaves=8,
)


@given(st.lists(st.dictionaries(st.sampled_from(FIELDS), VALUES), max_size=3))
def test_rows_of_any_shape_give_only_steps_with_text(rows):
    timed = [{**row, "timestamp": t.stamp(START)} for row in rows]
    assert all(step.text for host in (claude_code, codex) for step in host.read(timed, "s"))
