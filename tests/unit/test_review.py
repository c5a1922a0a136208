import tomllib
from datetime import date, timedelta
from itertools import chain
from string import Formatter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from turnstream.contract.trouble import DayRow, IntentRow, Report, TagRow, ToolRow, Totals
from turnstream.history.review import grouping, words
from turnstream.history.review.findings import main_findings
from turnstream.history.review.tables import breakdowns, over_time
from turnstream.history.review.themes import Quote, Themes, find_themes, uncovered_in
from turnstream.history.review.transcript import Exchange, Said, _joined
from turnstream.insight.chance import interval
from turnstream.intent.file import read_intents


def around(topics, seed=0):
    """A unit vector for each topic's number, near those of the same number."""
    random = np.random.default_rng(seed)
    vectors = np.eye(64)[list(topics)] + random.normal(0, 0.04, (len(topics), 64))
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)


def figures(pushback, requests, **more):
    return dict(pushback=pushback, requests=requests, interval=interval(pushback, requests), **more)


def report_of(**rows):
    period = {"since": "2026-12-01", "until": "2026-12-08"}
    totals = Totals(**period, **figures(60, 600, sessions=50))
    rows = {"days": [], "intents": [], "skills": [], "agents": [], **rows}
    return Report(timezone="UTC", **period, totals=totals, previous=Totals(**period), **rows)


@given(st.lists(st.integers(0, 9), max_size=60))
def test_every_text_is_in_one_group_and_no_group_mixes_topics(topics):
    groups = grouping.group(around(topics))
    assert sorted(chain(*groups)) == list(range(len(topics)))
    assert len(groups) == len(set(topics))
    assert all(len({topics[row] for row in rows}) == 1 for rows in groups)


def test_two_texts_must_be_more_alike_than_three():
    vectors = np.eye(200, dtype=np.float32)
    vectors[:3, -1] = vectors[3:5, -2] = 0.9
    assert [sorted(rows) for rows in grouping.group(vectors[:-2]) if rows[1:]] == [[0, 1, 2]]


def test_texts_past_those_that_are_linked_join_their_groups(monkeypatch):
    monkeypatch.setattr(grouping, "_MOST_LINKED", 50)
    groups = grouping.group(around([0] * 100 + [1] * 70 + [2] * 40))
    assert list(map(len, groups)) == [100, 70, 40]


def test_a_theme_needs_two_conversations_and_ranks_by_them():
    topics = {"a": 0, "b": 1, "c": 2}
    said = [("s1", "a")] * 9 + [("s1", "b")] * 5 + [("s2", "b"), ("s1", "c"), ("s2", "c")]
    quotes = [Quote(name, f"{t}{n}", f"{t}{n}") for n, (name, t) in enumerate([*said, ("s3", "c")])]
    themes = find_themes(quotes, [], lambda texts: around([topics[text[0]] for text in texts]))
    assert [(theme.messages, theme.sessions) for theme in themes.corrections] == [(3, 3), (6, 2)]
    assert [len(theme.quotes) for theme in themes.corrections] == [3, 2]


def test_the_blocks_together_are_an_intents_file_whatever_people_typed(tmp_path):
    texts = ['a """ \\ \x1b[0m', "a'''\n[intents.x]", "b 开发票", "b 发票\x7f", "c?", "c!"]
    quotes = [Quote(f"s{number}", text, text) for number, text in enumerate(texts)]
    themes = find_themes([], quotes, lambda some: around([ord(text[0]) - 97 for text in some]))
    (tmp_path / "intents.toml").write_text("".join(theme.block for theme in themes.uncovered))
    intents = read_intents(tmp_path / "intents.toml")
    assert len(intents) == 3 and any(name.startswith("发票") for name in intents)
    assert {example for intent in intents.values() for example in intent.examples} == {
        " ".join(text.split()) for text in texts
    }


def test_only_a_new_request_with_no_intent_is_uncovered():
    turns = [
        ("Book me a table for four", "For which evening?", {}),
        ("Friday at eight", "Booked.", {}),
        ("That is the wrong restaurant", "Changed.", {"signal": "correction"}),
        ("Do it again", "Done.", {}),
        ("I need to find a dentist in Leeds", "Here are three.", {}),
        ("Write a sorting function", "Here.", {"intent": "coding"}),
        ("merged", "Good.", {}),
        ("Off to the station now", "", {}),
    ]
    exchanges = [
        Exchange(n, n, Said(text, text, reply), **more)
        for n, (text, reply, more) in enumerate(turns)
    ]
    assert [each.turn for each in uncovered_in(exchanges)] == [0, 4]


def test_a_turn_that_the_host_began_belongs_to_the_request_before():
    failed = {"Bash": {"calls": 2, "errors": 1}}
    asked, complained = Said("ship it", "ship it", "Started."), Said("it is down", "it is down")
    first, second = _joined(
        [
            Exchange(1, 1, asked, failures=dict(failed), asked=True),
            Exchange(2, 2, Said(reply="Shipped."), failures=failed),
            Exchange(3, 3, complained, asked=True),
        ]
    )
    assert (first.said.user, first.said.reply, second.turn) == ("ship it", "Shipped.", 3)
    assert first.failures == {"Bash": {"calls": 4, "errors": 2}}


def test_one_of_two_does_not_outrank_forty_of_two_hundred():
    tags = [TagRow(tag="rare", **figures(1, 2)), TagRow(tag="common", **figures(40, 200))]
    tags.append(TagRow(tag="project:shop", **figures(3, 30)))
    tables = breakdowns(report_of(tags=tags))
    assert [row.name for row in tables["tag"]] == ["common", "rare"]
    assert [row.name for row in tables["project"]] == ["shop"]


@given(st.lists(st.integers(0, 9), min_size=1, max_size=500))
def test_bars_hold_every_request_once(counts):
    days = [
        DayRow(day=str(date(2025, 1, 29) + timedelta(n)), **figures(count // 2, count))
        for n, count in enumerate(counts)
    ]
    _, bars = over_time(days)
    assert len(bars) <= 33 and bars[0].name == "2025-01-29"
    assert sum(bar.figures.requests for bar in bars) == sum(counts)
    assert sum(bar.figures.pushback for bar in bars) == sum(count // 2 for count in counts)


def test_findings_name_what_stands_out_and_not_what_is_only_busy():
    report = report_of(
        intents=[
            IntentRow(intent="refund", **figures(40, 100, differs="higher")),
            IntentRow(intent="status", **figures(20, 500, differs="lower")),
        ],
        tools=[
            ToolRow(tool="shell", calls=4000, errors=160),
            ToolRow(tool="pay", calls=20, errors=10),
        ],
    )
    assert [finding.says for finding in main_findings(report, Themes(), words.Words("en"))] == [
        "The intent “refund” draws pushback on 40% of its requests (40 of 100), "
        "against 4% elsewhere.",
        "The tool “pay” failed in 10 of 20 calls (50%), against 4% for the other tools.",
        "60 of 600 requests drew pushback (10%).",
    ]


@pytest.mark.parametrize("language", ["en", "zh"])
def test_a_history_where_nothing_stands_out_still_has_three_findings(language):
    assert len(main_findings(report_of(), Themes(), words.Words(language))) == 3


def test_both_languages_say_the_same_figures():
    table = tomllib.loads(words.FILE.read_text())
    for english, chinese in [*table.pop("reasons").values(), *table.values()]:
        fields = [{part[1] for part in Formatter().parse(text)} for text in (english, chinese)]
        assert fields[0] - {None} == fields[1] - {None} and english != chinese
