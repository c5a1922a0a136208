from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from turnstream.contract.errors import InvalidInput, TooLarge
from turnstream.contract.intent import Intent
from turnstream.contract.limits import MAX_TEXT_BYTES
from turnstream.intent.deciding.answer import by_examples, by_rules
from turnstream.intent.evaluate import read_conversations
from turnstream.intent.file import check_intents, default_intents, read_intents
from turnstream.intent.matching.rules import Rules

EVERYDAY = Path(__file__).parents[1] / "data" / "everyday_requests.jsonl"
DEFAULT_RULES = Rules(default_intents())


def found(text, **intents):
    return [candidate.intent for candidate in Rules(intents).match(text).candidates]


@pytest.mark.parametrize(
    ("keyword", "text", "matches"),
    [
        ("art", "modern art.", True),
        ("art", "start the party", False),
        ("café", "cafés", False),
        ("git", "用git提交", True),
        ("退款", "我要申请退款了", True),
        ("PDF", "ｐｄｆ", True),
        ("ＰＤＦ", "a Pdf", True),
        ("c++", "in C++17?", True),
        ("c++", "abc++", False),
        ("pull request", "pull\n  request", True),
        ("what's up", "What’s up", True),
        ("a.b", "axb", False),
    ],
)
def test_latin_keywords_match_whole_and_cjk_anywhere(keyword, text, matches):
    assert bool(found(text, one=Intent(keywords=(keyword,)))) is matches


def test_every_matching_intent_is_listed_and_confidence_follows_the_lead():
    rules = Rules({"a": Intent(keywords=("ant", "ape")), "b": Intent(keywords=("bee",))})
    alone, ahead, tied = (rules.match(text) for text in ("ant ape", "bee ant ape", "bee ant"))
    assert [each.intent for each in ahead.candidates] == ["a", "b"]
    assert ahead.rule_ids == ["b.keywords[0]", "a.keywords[0]", "a.keywords[1]"]
    assert alone.candidates[0].confidence > ahead.candidates[0].confidence > 0.5
    assert [(each.intent, each.confidence) for each in tied.candidates] == [("a", 0.5), ("b", 0.5)]
    assert alone.sure and not tied.sure


def test_a_longer_phrase_beats_the_keyword_inside_it():
    intents = {"files": Intent(keywords=("file",)), "tax": Intent(keywords=("file my taxes",))}
    assert found("help me file my taxes", **intents) == ["tax", "files"]


def test_hints_alone_answer_but_are_never_sure():
    matches = Rules({"a": Intent(hints=tuple("abcdefghij"))}).match(" ".join("abcdefghij"))
    assert matches.candidates[0].intent == "a" and not matches.sure


def test_an_exclusion_beats_keywords_patterns_and_examples():
    rules = Rules({"zip": Intent(keywords=("zip",), patterns=("zip",), exclude=("zip code",))})
    matches = rules.match("my ZIP code")
    assert by_rules(matches).intent is None
    assert by_examples(matches, {"zip": 0.99}, 0.5).intent is None


def test_abstaining_examples_leave_an_unsure_rule_its_answer():
    matches = Rules({"a": Intent(hints=("ant",)), "b": Intent()}).match("ant")
    assert by_examples(matches, {"a": 0.1, "b": 0.45}, 0.5) == by_rules(matches)
    answer = by_examples(matches, {"a": 0.1, "b": 0.95}, 0.5)
    assert (answer.intent, answer.engine, answer.others[0].intent) == ("b", "examples", "a")


def test_patterns_are_folded_as_texts_are():
    assert found("ＯＲＤ-12 到了吗?", one=Intent(patterns=(r"ORD-\d+.*吗？$",))) == ["one"]


def test_a_pattern_that_backtracks_elsewhere_finishes_on_the_longest_text():
    intents = {"one": Intent(patterns=("(a+)+$", "(a|aa)*b"))}
    assert found("a" * (MAX_TEXT_BYTES - 1) + "!", **intents) == []


@given(st.text(st.characters(codec="utf-8")) | st.text("文件 codeＡß\n"))
def test_any_text_gives_ranked_confidences(text):
    confidences = [each.confidence for each in DEFAULT_RULES.match(text).candidates]
    assert confidences == sorted(confidences, reverse=True)
    assert all(0 <= confidence <= 1 for confidence in confidences)


@pytest.mark.parametrize("english", [True, False])
def test_the_default_rules_get_nine_in_ten_everyday_requests_right(english):
    check_intents(default_intents())
    rows = [
        r for (r,) in read_conversations(EVERYDAY, default_intents()) if r.text.isascii() is english
    ]
    right = [by_rules(DEFAULT_RULES.match(row.text)).intent == row.intent for row in rows]
    assert len(right) > 100 and sum(right) >= 0.9 * len(right)


def test_a_file_saved_on_windows_reads_as_a_clean_one(tmp_path):
    file = tmp_path / "intents.toml"
    file.write_bytes('\ufeff[intents."退款"]\r\nkeywords = ["退钱"]\r\n'.encode())
    assert read_intents(file) == {"退款": Intent(keywords=("退钱",))}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no intents"),
        ("[intents.a", "not valid TOML"),
        ("[intent.a]", "unknown key 'intent'"),
        ("[[intents]]\nname = 'a'", "must be tables"),
        ("[intents.a]\nkeyword = ['x']", "unknown field `keyword`"),
        ("[intents.a]\nkeywords = 'x'", "keywords"),
        ("[intents.a]\nkeywords = ['x', ' ']", r"a.keywords\[1\] is blank"),
        ("[intents.a]\nexamples = ['x', ' ']", r"a.examples\[1\] is blank"),
        ("[intents.a]\ncovers = ['b']", "a.covers names 'b', which is no intent"),
        ("[intents.a]\npatterns = ['(']", r"a.patterns\[0\] is no valid pattern"),
        ("[intents.a]\npatterns = ['(?=x)']", "no look-around"),
        ('[intents.a]\npatterns = ["\\bx"]', "single quotes"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, content, cause):
    file = tmp_path / "intents.toml"
    file.write_text(content)
    with pytest.raises(InvalidInput, match=f"intents.toml.*{cause}"):
        read_intents(file)


@pytest.mark.parametrize(
    "intents",
    [
        {str(number): Intent() for number in range(1001)},
        {"a": Intent(examples=("x",) * 20_001)},
        {"a": Intent(keywords=("x" * 4001,))},
    ],
)
def test_a_set_past_a_limit_is_refused(intents):
    with pytest.raises(TooLarge):
        check_intents(intents)
