import time
from contextlib import suppress
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from turnstream.contract.codec import as_received, decode, encode
from turnstream.contract.emotion import TurnStopped
from turnstream.contract.errors import InvalidInput
from turnstream.contract.feedback import FeedbackBody
from turnstream.inputs.times import parse_time

ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.just("tool"), inner),
    max_leaves=3,
)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"session_id": ""}, "`session_id` must not be empty"),
        ({"session_id": "x" * 257}, "`session_id` must have at most 256 characters"),
        ({"text": 5}, "`text` must be text, not a whole number"),
        ({"role": "secret"}, "`role` must be `assistant` or `user`"),
        ({"type": "secret"}, "`type` must be `turn_stopped`"),
        ({"tags": ["t"] * 11}, "`tags` must have at most 10 items"),
        ({"tags": ["t", ""]}, "`tags[1]` must not be empty"),
        ({"occurred": 1_798_600_000}, "`occurred` is before 1973, so it looks like seconds"),
        ({"occurred": 1_798_600_000.25}, "`occurred` is before 1973, so it looks like seconds"),
        ({"occurred": "2026-12-30 03:06:40"}, "`occurred` has no time zone"),
        ({"occurred": "secret"}, "`occurred` must be Unix milliseconds, or an ISO time"),
        ({"user_id": 1.2345678901234568e18}, "`user_id` must be text or null, not a number"),
        ({"role": "user", "Role": "assistant"}, "`role` is given twice"),
        ({"turn": -1}, "`turn` must be at least 0"),
        ({"traceparent": "secret"}, "`traceparent` must be a W3C traceparent"),
    ],
)
def test_a_wrong_field_is_named_in_plain_words(fields, message):
    with pytest.raises(InvalidInput) as raised:
        decode(encode({"session_id": "s", "text": "t", **fields}), TurnStopped)
    assert raised.value.message.startswith(message) and "secret" not in raised.value.message


CLEAN = {"session_id": "7", "text": "t", "role": "user", "turn": 2, "occurred": 1_798_600_000_000}


@pytest.mark.parametrize(
    "written",
    [
        {"occurred": 1798600000000.0},
        {"occurred": 1798600000000.4},
        {"occurred": "1798600000000"},
        {"occurred": "2026-12-30T03:06:40Z"},
        {"occurred": "2026-12-30 11:06:40.000+08:00"},
        {"session_id": 7, "turn": 2.0},
        {"session_id": None, "Session ID": 7.0},
        {"role": None, "Role": " ＵＳＥＲ"},
        {"tags": None, "user_id": None, "calls": None, "interrupted": None, "note": {"a": []}},
    ],
)
def test_an_event_as_people_write_it_is_the_clean_one(written):
    clean = decode(encode(CLEAN), TurnStopped)
    assert decode(encode(CLEAN | written), TurnStopped) == clean


def test_so_is_one_that_was_built_in_python_and_a_call_inside_it():
    time = datetime(2026, 12, 30, 3, 6, 40, tzinfo=UTC)
    built = TurnStopped(**CLEAN | {"session_id": 7, "occurred": time, "tags": None})
    assert as_received(built) == decode(encode(CLEAN), TurnStopped)
    calls = {"calls": [{"Tool": "Bash", "Outcome": "Error"}, {"tool": "Read", "outcome": None}]}
    read = decode(encode(CLEAN | calls), TurnStopped).calls
    assert [(call.tool, call.outcome) for call in read] == [("Bash", "error"), ("Read", "ok")]


def test_a_null_that_says_something_is_kept():
    assert decode('{"text": "hi", "intent": null}', FeedbackBody).intent is None


@given(st.dictionaries(st.sampled_from([*TurnStopped.__struct_fields__, "Role"]), ANY_JSON))
def test_any_json_is_an_event_that_reads_back_the_same_or_else_a_clear_error(fields):
    with suppress(InvalidInput):
        event = decode(encode(CLEAN | fields), TurnStopped)
        assert as_received(event) == event


def test_a_missing_field_is_named():
    with pytest.raises(InvalidInput, match=r"^`text` is missing$"):
        decode('{"session_id": "s"}', TurnStopped)


def test_times_are_read_as_people_type_them():
    for text in ("2026-12-01T00:00Z", "2026-12-01T08:00", "1796083200000"):
        assert parse_time("--since", text, "Asia/Shanghai") == 1_796_083_200_000
    assert abs(parse_time("--since", "1.5d", "UTC") / 1000 - (time.time() - 36 * 3600)) < 60
    with pytest.raises(InvalidInput, match="--since must be"):
        parse_time("--since", "last week", "UTC")
