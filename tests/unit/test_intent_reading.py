"""What the rules make of real messages: refusals, typos, scripts, addresses and pastes."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from turnstream.contract.errors import InvalidInput
from turnstream.contract.intent import Intent
from turnstream.intent.deciding.choice import Evidence, decide
from turnstream.intent.file import default_intents, read_intents
from turnstream.intent.local import Rulebook, fired_rules

DEFAULTS = Rulebook(default_intents(), "")
TRACE = 'Traceback (most recent call last):\n  File "/app/mail/inbox.py", line 3\nKeyError: 1'
LOG = "\n".join(f"2025-03-01 10:00:0{n} ERROR postgres refused, retry {n}" for n in range(9))


def intent_of(text, book=DEFAULTS, **intents):
    book = Rulebook(intents, "") if intents else book
    return decide(Evidence(book.read_now(text)), 0.5).intent


@pytest.mark.parametrize(
    ("text", "intent"),
    [
        ("不要发邮件", None),
        ("先别回信", None),
        ("邮件就不用发了", None),
        ("不用發郵件，提醒我就行", "calendar"),
        ("Please don't email him.", None),
        ("no need to check my inbox", None),
        ("I don't want an email, just remind me", "calendar"),
        ("put it in the calendar instead of emailing everyone's inbox", "calendar"),
        ("why didn't the email send", "mail"),
        ("the emails don't arrive", "mail"),
        ("I never got the email", "mail"),
        ("don't forget to email Bob", "mail"),
        ("I don't want these emails any more", "mail"),
        ("别忘了发邮件", "mail"),
        ("要不要发邮件", "mail"),
        ("特别重要的邮件", "mail"),
        ("邮件发不出去", "mail"),
    ],
)
def test_a_refused_keyword_does_not_fire_but_a_reported_failure_does(text, intent):
    assert intent_of(text) == intent


def test_a_rule_that_spells_out_a_refusal_still_finds_it():
    assert intent_of("请不要再发了", stop=Intent(keywords=("不要再发",))) == "stop"
    assert intent_of("don't call me", stop=Intent(patterns=(r"don'?t (call|text)",))) == "stop"


def test_a_refusal_is_left_to_the_examples_of_an_intent_that_is_about_refusing():
    cancel = Intent(keywords=("order",), examples=("I don't want the order",))
    book = Rulebook({"cancel": cancel, "buy": Intent(keywords=("order",))}, "")
    assert book.read_now("we don't need the order").matches.refused == {"buy"}


@pytest.mark.parametrize(
    ("keyword", "text"),
    [("发票", "我要發票"), ("發票", "我要发票"), ("软件", "安裝軟體"), ("軟體", "安装软件")],
)
def test_traditional_and_simplified_chinese_match_each_other(keyword, text):
    assert intent_of(text, one=Intent(keywords=(keyword,))) == "one"


def test_a_pattern_matches_either_script():
    assert intent_of("开张发票", one=Intent(patterns=("開.*發票",))) == "one"


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("my invoce", True),
        ("my inovice", True),
        ("my invoicce", True),
        ("my invoise", True),
        ("a refnd", True),
        ("the voice", False),
        ("a refuel", False),
        ("what time is it", False),
        ("a tiger", False),
    ],
)
def test_one_slip_keeps_a_keyword_and_another_word_does_not(text, found):
    assert bool(intent_of(text, one=Intent(keywords=("invoice", "refund", "timer")))) is found


def test_a_typo_alone_is_not_sure_and_a_real_word_is_no_typo():
    book = Rulebook({"legal": Intent(keywords=("contract",))}, "")
    mended = [book.read_now(text).matches for text in ("the contrct", "an ontract", "a conxract")]
    assert all(each.candidates and not each.sure for each in mended)
    assert not book.read_now("contact him", is_word="contact".__eq__).matches.candidates


@pytest.mark.parametrize(
    ("text", "intent"),
    [
        ("shedule a meetng for tomorow", "calendar"),
        (f"{LOG}\nremind me tomorrow", "calendar"),
        (f"把这个发邮件给小王\n{TRACE}", "mail"),
        (f"any idea?\n{TRACE}", "coding"),
        (TRACE, "coding"),
    ],
)
def test_the_request_decides_and_a_paste_speaks_only_when_it_does_not(text, intent):
    assert intent_of(text) == intent


def test_words_in_an_address_decide_nothing_unless_the_rule_names_an_address():
    assert intent_of("Summarize https://example.com/mail/inbox") != "mail"
    assert intent_of("look at /var/refund/old", one=Intent(keywords=("refund",))) is None
    review = Intent(patterns=(r"github\.com/.*/pull/\d+",))
    assert intent_of("look at https://github.com/a/b/pull/7", review=review) == "review"


def test_each_fired_rule_says_its_kind_and_why_it_counted_for_less():
    rules = Intent(keywords=("refund",), hints=("Money",), patterns=(r"\d+",), exclude=("policy",))
    reading = Rulebook({"a": rules}, "").read_now("money policy 7, but don't refund")
    fired = fired_rules(decide(Evidence(reading), 0.5), reading)
    assert [(rule.kind, rule.phrase, rule.note) for rule in fired] == [
        ("hint", "Money", None),
        ("exclude", "policy", None),
        ("keyword", "refund", "negated"),
        ("pattern", r"\d+", None),
    ]


@given(
    st.lists(
        st.sampled_from(
            ["don't ", "不要", "email ", "郵件", "\n", ", ", "了", "/a/b ", "```", "emial "]
        )
    )
)
def test_any_mixture_is_read(pieces):
    assert 0 <= decide(Evidence(DEFAULTS.read_now("".join(pieces))), 0.5).confidence <= 1


def test_a_file_that_extends_the_defaults_adds_to_them_and_keeps_its_own_keywords(tmp_path):
    (file := tmp_path / "intents.toml").write_text(
        'extends = "defaults"\n[intents.billing]\nkeywords = ["Newsletter"]\n'
        '[intents.mail]\nkeywords = ["thunderbird"]\n'
    )
    book = Rulebook(read_intents(file), "")
    assert list(book.intents) == ["billing", *default_intents()]
    texts = ("thunderbird", "my inbox", "fix this bug", "the newsletter")
    assert [intent_of(text, book) for text in texts] == ["mail", "mail", "coding", "billing"]
    assert book.read_now("the newsletter").matches.sure


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('extends = "other.toml"', 'only be "defaults"'),
        ('[intents.a]\nextends = "defaults"', "above"),
    ],
)
def test_a_wrong_extends_is_explained(tmp_path, content, cause):
    (file := tmp_path / "intents.toml").write_text(content)
    with pytest.raises(InvalidInput, match=cause):
        read_intents(file)
