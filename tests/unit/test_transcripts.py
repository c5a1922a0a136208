"""What is taken from a host's transcript, and what is not conversation."""

import json
from itertools import chain

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import transcripts as t
from tests.support.skill_files import write
from turnstream.contract.errors import InvalidInput
from turnstream.history import claude_code, codex
from turnstream.history.conversation import project_tags
from turnstream.history.files import find_transcripts, read_latest, read_transcript, zstd
from turnstream.history.sources import conversations

START = 1_790_000_000


def turns_in(host, path):
    return [turn for each in read_transcript(host, path, pytest.fail) for turn in each.turns]


def read(host, *rows):
    timed = [{"timestamp": t.stamp(START + n), **row} for n, row in enumerate(rows)]
    return [turn for each in host.read(timed, "s") for turn in each.turns]


def uses(turns):
    return [(name, use.request) for turn in turns for name, use in turn.skills.items()]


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
    path = t.save(tmp_path / "s.jsonl", rows, START, cwd="/src/bakery")
    (conversation,) = read_transcript("claude-code", path, pytest.fail)
    assert t.gist(conversation.turns) == [
        ("make a loaf", "Skill:ok", "Skill:error", ""),
        ("要全麦的", "Baked.\nEnjoy."),
        ("/deploy the shop", "!", "Shipped."),
    ]
    assert uses(conversation.turns) == [("bake", "make a loaf"), ("deploy", "the shop")]
    assert (conversation.id, project_tags(conversation.folder)) == ("s", ("project:bakery",))
    assert (conversation.turns[0].id, conversation.started) == ("p1", (START + 1) * 1000)


def test_a_skill_used_after_a_mere_yes_is_for_the_request_before():
    rows = [t.user("make a loaf"), t.assistant("Rye?"), t.user("ok"), *t.skill_call("bake")]
    assert uses(read(claude_code, *rows)) == [("bake", "make a loaf")]


def test_words_typed_while_refusing_a_tool_or_beside_its_result_are_turns():
    first, second, third = (t.tool_use("Write") for _ in range(3))
    refusal = f"{t.REFUSAL} To tell you how to proceed, the user said:\n不是这个文件"
    turns = read(
        claude_code,
        t.user("rename the module", promptId="p1"),
        t.assistant(first, second),
        *(t.user([t.result_of(use, refusal, is_error=True)]) for use in (first, second)),
        *t.call("Grep", f"a log that quotes: {refusal}"),
        t.assistant(third),
        t.user([t.result_of(third), {"type": "text", "text": "and the tests too"}]),
        *t.refused("Bash"),
        t.interruption(),
    )
    assert t.gist(turns) == [
        ("rename the module", "Write:rejected", "Write:rejected", ""),
        ("不是这个文件", "Grep:ok", "Write:ok", ""),
        ("and the tests too", "Bash:rejected", "!", ""),
    ]
    assert len({turn.id for turn in turns}) == 3
    assert {turn.prompt for turn in turns} == {"p1"}


WAIT = "wait, use the other branch"
ATTACHED = {"type": "attachment", "attachment": {"type": "queued_command", "prompt": WAIT}}


@pytest.mark.parametrize(
    ("after", "times"),
    [
        ([t.queue("remove")], 1),
        ([t.queue("remove", WAIT), t.user(WAIT)], 1),
        ([t.queue("remove"), t.assistant("Hm."), t.user(WAIT)], 1),
        ([t.queue("remove"), ATTACHED], 1),
        ([ATTACHED, t.queue("remove")], 1),
        ([t.queue("dequeue"), t.user(WAIT)], 1),
        ([t.queue("enqueue", WAIT), t.queue("remove"), t.queue("remove")], 2),
        ([t.queue("popAll", WAIT), t.queue("remove")], 0),
        ([], 0),
    ],
)
def test_a_message_typed_in_mid_turn_counts_once_unless_it_is_taken_back(after, times):
    notice = [t.queue("enqueue", "<task-notification>over</task-notification>")]
    queued = [*notice, t.queue("enqueue", WAIT), *t.call("Bash"), t.queue("remove")]
    turns = read(claude_code, t.user("merge it"), *queued, *after, t.assistant("Merged."))
    assert [turn.user for turn in turns if turn.user] == ["merge it", *[WAIT] * times]
    assert turns[-1].reply == "Merged."


@pytest.mark.parametrize(
    ("host", "text", "words"),
    [
        (
            claude_code,
            "<ide_selection>a\nb</ide_selection> <ide_opened_file>c</ide_opened_file>不对",
            "不对",
        ),
        (claude_code, "wrong\n<system-reminder>Be nice.</system-reminder>", "wrong"),
        (claude_code, "<task-notification>it broke</task-notification>", ""),
        (claude_code, 'Another Claude session sent a message:\n<teammate-message id="a">no', ""),
        (claude_code, '<cross-session-message from="a">no</cross-session-message>', ""),
        (claude_code, '<agent-message from="a">no</agent-message>', ""),
        (claude_code, "[SYSTEM NOTIFICATION - NOT USER INPUT] no", ""),
        (claude_code, "what is <task-notification>?", "what is <task-notification>?"),
        (codex, "# Context from my IDE setup:\n\n## My request for Codex:\nfix it\n", "fix it"),
        (codex, "# Files mentioned by the user:\n\n## My request:\n改一下", "改一下"),
        (codex, "Review the code changes against the base branch 'dev'. The merge base is", ""),
        (codex, "Review the code changes I made", "Review the code changes I made"),
    ],
)
def test_only_what_a_person_typed_is_theirs(host, text, words):
    assert host.typed(text) == words
    rows = (
        [t.user(text), t.assistant("Yes.")]
        if host is claude_code
        else t.codex_turn("t", text, "Yes.")
    )
    assert t.gist(read(host, *rows)) == [(words, "Yes.")]


def test_equal_arguments_have_equal_digests_and_a_running_call_waits_for_its_outcome():
    calls = [*t.call("Bash", a=1, b=2), *t.call("Bash", b=2, a=1), *t.call("Bash", a=2)]
    (turn,) = read(claude_code, t.user("go"), *calls, t.assistant(t.tool_use("Bash")))
    first, second, third = (call.digest for call in turn.calls)
    assert first == second != third


@pytest.mark.parametrize("form", ["items", "events", "neither"])
def test_codex_gives_each_message_once_and_the_skills_that_were_read(tmp_path, form):
    reading = t.codex_call("a", "", cmd="sed -n 1,99p ~/skills/bake/SKILL.md")
    removing = t.codex_call("b", "", cmd="rm a/old/SKILL.md")
    chosen = t.codex_sent("user", "<skill>\n<name>deploy</name>\nThe body.\n</skill>")
    rows = [
        t.codex_meta("s"),
        *t.codex_turn("t1", "make a loaf", "Baked.", *reading, *removing, form=form),
        *t.codex_turn("t2", "$deploy 商店", "Shipped.", chosen, form=form),
    ]
    path = t.save(tmp_path / "rollout.jsonl", rows, START)
    turns = turns_in("codex", path)
    ran = ["exec_command:ok"] * 2
    assert t.gist(turns) == [("make a loaf", *ran, "Baked."), ("$deploy 商店", "Shipped.")]
    assert uses(turns) == [("bake", "make a loaf"), ("deploy", "商店")]
    assert [turn.id for turn in turns] == ["t1", "t2"]
    packed = write(tmp_path / "old.jsonl.zst", zstd.compress(path.read_bytes()))
    assert turns_in("codex", packed) == turns


def test_each_of_codexs_commands_counts_once_with_its_outcome():
    def executed(call_id, status, code=None):
        item = {"type": "CommandExecution", "id": call_id, "status": status, "exit_code": code}
        return t.codex_event(type="item_completed", item=item)

    def between(rows, item):
        return [rows[0], item, rows[1]]

    work = [
        executed("z", "failed", 2),
        *t.codex_call("a", "Process exited with code 1\nOutput:\n"),
        *t.codex_call("b", "Exit code: 0\nOutput:\nError: shown\nExit code: 3"),
        *t.codex_call("c", json.dumps({"output": "", "metadata": {"exit_code": 127}})),
        *between(t.codex_call("d", "Exit code: 1"), executed("d", "declined")),
        *between(t.codex_call("e", "Script completed"), executed("inner", "failed", 1)),
    ]
    turns = read(
        codex,
        *t.codex_turn("t1", "build it", "Built.", *work),
        *t.codex_turn("t2", "again", "")[:-2],
        t.codex_event(type="turn_aborted", reason="replaced"),
        *t.codex_turn("t3", "once more", "")[:-2],
        t.codex_event(type="turn_aborted", reason="interrupted"),
        t.codex_sent("user", "<turn_aborted>The user interrupted.</turn_aborted>"),
    )
    outcomes = ["error", "error", "ok", "error", "rejected", "error"]
    assert [call.outcome for call in turns[0].calls] == outcomes
    assert t.gist(turns[1:]) == [("again", ""), ("once more", "!", "")]


def test_a_codex_subagent_is_no_conversation(tmp_path):
    rows = [
        t.codex_meta("s", source={"subagent": "review"}),
        *t.codex_turn("t", "Review.", "Fine."),
    ]
    assert turns_in("codex", t.save(tmp_path / "rollout.jsonl", rows, START)) == []


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_bad_line_is_named_but_not_a_shared_one_nor_a_half_written_last(tmp_path, end):
    path = t.save(tmp_path / "s.jsonl", [t.user("cut \ud83d"), t.assistant("Done.")], START)
    shared = path.read_text().replace("\n", "", 1)
    write(path, "\ufeff" + (shared + 'oops\n\n{"type": "us').replace("\n", end))
    problems = []
    (conversation,) = read_transcript("claude-code", path, problems.append)
    assert t.gist(conversation.turns) == [("cut ?", "Done.")]
    assert problems == [f"{path}: line 2 is not JSON in UTF-8"]


def test_a_row_is_read_even_after_one_that_was_cut_short(tmp_path):
    path = t.save(tmp_path / "s.jsonl", [t.user("still wrong")], START)
    write(path, '{"type": "assistant", "message": "cut sh' + path.read_text())
    problems = []
    (conversation,) = read_transcript("claude-code", path, problems.append)
    assert (t.gist(conversation.turns), len(problems)) == ([("still wrong", "")], 1)


def test_a_fork_gives_only_its_own_turns(tmp_path):
    rows = [t.user("one"), t.assistant("One.")]
    t.save(tmp_path / "fork.jsonl", [*rows, t.user("two")], START)
    parent = t.save(tmp_path / "parent.jsonl", rows, START)
    found = conversations("claude-code", tmp_path, pytest.fail, first={parent})
    assert {each.id: t.gist(each.turns) for each in found} == {
        "parent": [("one", "One.")],
        "fork": [("two", "")],
    }


@pytest.mark.parametrize("host", ["claude-code", "codex"])
def test_a_hook_reads_the_end_of_its_own_sessions_transcript_and_of_no_other(tmp_path, host):
    output = "x" * 150_000
    if host == "codex":
        turns = [
            t.codex_turn(f"t{n}", f"q{n}", "Done.", *t.codex_call(f"c{n}", output))
            for n in range(30)
        ]
        rows = [t.codex_meta("s", cwd="/src/shop"), *chain(*turns)]
    else:
        turns = [
            [t.user(f"q{n}", cwd="/src/shop/deep"), *t.call("Read", output)] for n in range(30)
        ]
        rows = [
            {**row, "sessionId": "s"} for row in [t.user("hi", cwd="/src/shop"), *chain(*turns)]
        ]
    path = t.save(tmp_path / "any.jsonl", rows, START)
    latest = read_latest(host, path, "s")
    assert latest.turns == turns_in(host, path)[-3:]
    assert project_tags(latest.folder) == ("project:shop",)
    assert read_latest(host, path, "another") is None
    assert read_latest(host, path.rename(tmp_path / "s.txt"), "s") is None


def test_each_hosts_own_folder_is_the_default(tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "claude"))
    monkeypatch.setenv("CODEX_HOME", str(tmp_path / "codex"))
    path = write(tmp_path / "codex/archived_sessions/a.jsonl", "")
    write(tmp_path / "codex/history.jsonl", "")
    assert find_transcripts("codex", None) == [path]
    with pytest.raises(InvalidInput, match=r"claude/projects holds no \.jsonl"):
        find_transcripts("claude-code", None)


FIELDS = ["type", "message", "content", "payload", "item", "text", "role", "attachment", "input"]
FIELDS += ["operation", "output", "name"]
WORDS = ["user", "assistant", "message", "text", "response_item", "event_msg", "tool_use", None, 1]
WORDS += ["queue-operation", "remove", "tool_result", "function_call", "CommandExecution"]
VALUES = st.recursive(
    st.sampled_from(WORDS),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(FIELDS), inner),
    max_leaves=8,
)


@given(st.lists(st.dictionaries(st.sampled_from(FIELDS), VALUES), max_size=3))
def test_rows_of_any_shape_give_only_turns_in_which_something_happened(rows):
    assert all(
        turn.user or turn.acted for host in (claude_code, codex) for turn in read(host, *rows)
    )
