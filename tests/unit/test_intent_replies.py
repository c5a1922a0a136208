import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from turnstream.intent.asking.prompt import Verdict, excerpt, parse_reply

OFFERED = ("mail", "mail_merge", "日程")


@pytest.mark.parametrize(
    ("reply", "verdict"),
    [
        ('{"intent": "mail", "confidence": 0.9}', ("mail", 0.9)),
        ('{"confidence": "0.6", "intent": "Mail"}', ("mail", 0.6)),
        ('```json\n{"intent": "日程"}\n```', ("日程", 0.8)),
        ('{"intent": "\\u65e5\\u7a0b", "confidence": 95}', ("日程", 0.8)),
        ('Perhaps {"intent": "日程"}? No.\n{"intent": "mail", "confidence": 1}', ("mail", 1)),
        ('<think>{"intent": "日程"}</think>{"intent": "mail"}', ("mail", 0.8)),
        ('{"intent": "mail", "confidence": 0.', ("mail", 0.8)),
        ("{'intent': 'mail'}", ("mail", 0.8)),
        ("**mail**", ("mail", 0.8)),
        ('{"intent": null}', (None, 0.8)),
    ],
)
def test_a_verdict_is_found_however_it_is_wrapped(reply, verdict):
    assert parse_reply(reply, OFFERED) == Verdict(*verdict)


@pytest.mark.parametrize(
    "reply",
    [
        "",
        '{"intent": "mail',
        '{"intent": "weather"}',
        '{"intent": ["mail"]}',
        '<think>It must be {"intent": "mail"}, unless',
        'A draft: {"intent": "mail"}. Finally: {"intent": "日',
        "It is not mail.",
    ],
)
def test_a_reply_without_an_offered_intent_is_dropped(reply):
    assert parse_reply(reply, OFFERED) is None


def test_a_bare_label_that_was_cut_off_may_be_the_start_of_another():
    assert parse_reply("mail", OFFERED, cut_off=True) is None


@given(st.lists(st.sampled_from(['{"intent":', '"mail"', '"confidence":', "}", '"']) | st.text()))
def test_no_reply_yields_an_intent_that_was_not_offered(pieces):
    if verdict := parse_reply("".join(pieces), OFFERED):
        assert verdict.intent in (*OFFERED, None) and 0 <= verdict.confidence <= 1


@given(st.text(min_size=1, max_size=30).filter(str.isprintable), st.booleans())
def test_any_name_survives_its_own_json(name, escaped):
    reply = json.dumps({"intent": name, "confidence": 0.5}, ensure_ascii=escaped)
    assert parse_reply(reply, [name]) == Verdict(name, 0.5)


def test_only_the_ends_of_a_long_text_are_sent():
    sent = excerpt("start" + "x" * 100_000 + "end")
    assert len(sent) < 4100 and sent.startswith("start") and sent.endswith("end")
