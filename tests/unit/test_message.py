"""Finding the request in a message."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.logs import beside_a_log
from turnstream.message import faded, gives_thanks, is_closing, read_message
from turnstream.message.negation import may_refuse, refused_spans
from turnstream.message.text import mainland_wording, simplified

TRACE = """Traceback (most recent call last):
  File "app.py", line 1, in <module>
    import yaml
ModuleNotFoundError: No module named 'yaml'"""


@pytest.mark.parametrize("request_", ["List my storage accounts", "写一份周报", "why is it slow?"])
def test_the_request_is_found_beside_any_log(request_):
    found = [read_message(beside_a_log(request_, seed)).request for seed in range(60)]
    assert all(request_ in each for each in found)
    assert sum(each == request_ for each in found) >= 54


@pytest.mark.parametrize("text", [TRACE, f"```\n{TRACE}\n```", f"```python\n{TRACE}"])
def test_an_error_pasted_alone_is_the_request(text):
    assert read_message(text).request == "ModuleNotFoundError: No module named 'yaml'"


@pytest.mark.parametrize(
    "paste",
    [
        "```KeyError: 'x'```",
        "~~~KeyError: 'x'~~~",
        "10:00:00 ERROR KeyError: 'x'",
        "Traceback (most recent call last): KeyError: 'x'",
    ],
)
def test_a_paste_on_the_line_of_its_question_is_found(paste):
    message = read_message(f"why do I get this? {paste}")
    assert message.request == "why do I get this?" and "KeyError" in message.pasted


def test_a_question_between_two_pastes_is_found():
    message = read_message(f"{TRACE}\n\nhow do I package this?\n\n{TRACE}")
    assert message.request == "how do I package this?"
    assert "ModuleNotFoundError" in message.pasted


def test_a_request_of_several_lines_is_kept_whole():
    text = "Plan the launch.\n\n- who owns the rollout\n- what we tell customers\n- the dates"
    assert read_message(text).request == text


@pytest.mark.parametrize(
    ("text", "request_", "word"),
    [
        ("Summarize https://example.com/mail/inbox.", "Summarize URL.", "mail"),
        ("summarize mail.example.com", "summarize URL", "mail"),
        ("summarize docs/calendar/meetings", "summarize path", "calendar"),
        ("convert ~/invoices/march.pdf please", "convert pdf file please", "invoices"),
        ("看看C:\\calendar\\notes里有什么", "看看path里有什么", "calendar"),
    ],
)
def test_the_words_of_an_address_are_set_apart(text, request_, word):
    message = read_message(text)
    assert message.request == request_ and word in message.references.split()


@pytest.mark.parametrize(
    ("text", "steps"),
    [
        ("Fix the slow query, then write release notes", 2),
        ("merge the branches and send Bob the changelog", 2),
        ("1. Write the report\n2. Translate it to French\n3. Email it to Ann", 3),
        ("Write the postmortem. Create a runbook. It is urgent.", 2),
        ("1. add Stripe checkout\n2. Playwright tests for it\n3. GitHub Actions workflow", 3),
        ("整理这些发票，然后写周报。另外，我想查一下天气", 3),
        ("write a function to read and write files", 0),
        ("add a script that finds logs and delete them", 0),
        ("build and deploy the documentation site", 0),
        ("I want to merge the branches and send Bob the changelog", 2),
        ("compare cats and dogs", 0),
        ("合并这两个分支", 0),
        ("set up CI/CD and monitoring", 0),
    ],
)
def test_steps_are_split_where_people_join_them(text, steps):
    assert len(read_message(text).steps) == steps


def test_a_closing_asks_for_nothing_more():
    for text in ("Thanks!", "great, that’s all for today", "好的，謝謝你", "没有其他问题了，再见"):
        assert is_closing(text), text
    for text in ("thanks, now do staging", "ok", "谢谢，再帮我查下天气", "write a thank you note"):
        assert not is_closing(text), text


def test_thanks_may_say_more_but_asks_nothing():
    for text in (
        "thanks a million, you rock",
        "Thank you, that made my day",
        "谢谢，你真是帮了大忙",
    ):
        assert gives_thanks(text), text
    for text in ("thanks, send it to Ann", "thanks, 3 replicas", "谢谢，换成蓝色", "it rocks"):
        assert not gives_thanks(text), text


@pytest.mark.parametrize(
    "text", ["thanks, it does not work", "谢谢，问题没有解决", "thanks for nothing", "谢谢，不行"]
)
def test_thanks_beside_bad_news_is_no_goodbye(text):
    assert not (read_message(text).closing or gives_thanks(text))


@pytest.mark.parametrize(
    ("text", "refused"),
    [
        ("Don't send an email, post it in Slack", "send an email"),
        ("不要發郵件，直接約個會", "發郵件"),
        ("我不是要发邮件", "要发邮件"),
        ("why didn't the email send", ""),
        ("sign in without a password", ""),
        ("Avoid merge conflicts when rebasing", ""),
        ("deploy without breaking the database migration", ""),
        ("I don't want to miss the meeting", ""),
    ],
)
def test_only_what_is_not_wanted_counts_as_refused(text, refused):
    assert "".join(text[start:end] for start, end in refused_spans(text)).strip() == refused


def test_an_answer_leans_on_the_earlier_turns_and_a_request_does_not():
    for text in ("yes", "commit it", "改成三个副本", "是的，请包括。", "the blue one"):
        assert read_message(text).leaning > 0.5, text
    for text in ("how do I rotate a TLS certificate?", "帮我写一份周报", "thanks!"):
        assert read_message(text).leaning < 0.5, text


def test_a_topic_fades_with_turns_and_time_until_it_is_forgotten():
    assert [faded(turns, 0) for turns in range(4)] == [1, 0.5, 0.25, 0]
    assert [faded(0, hours * 3_600_000) for hours in (-1, 1, 3)] == [1, 0.5, 0]


def test_only_whole_words_may_refuse():
    assert all(map(may_refuse, ["No email", "NOT that", "Don't", "别发"]))
    assert not any(map(may_refuse, ["play the piano", "take a note", "tie a knot"]))


def test_traditional_chinese_is_folded_and_nothing_else():
    assert simplified("我要發票 café") == "我要发票 café"
    assert mainland_wording("這個軟體的資料庫") == "这个软件的数据库"
    assert mainland_wording("这个程序的文件") == "这个程序的文件"


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.text() | st.sampled_from(["```", "\n", TRACE, "10:00:00 INFO", "/a/b"])))
def test_any_text_is_read_within_bounds(parts):
    message = read_message("".join(parts))
    assert len(message.request) < 12_000 and len(message.steps) <= 5
