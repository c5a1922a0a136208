import time

import pytest

from turnstream.contract.codec import decode, encode
from turnstream.contract.emotion import TurnStopped
from turnstream.contract.errors import InvalidInput
from turnstream.inputs.times import parse_time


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
        ({"turn": -1}, "`turn` must be at least 0"),
        ({"traceparent": "secret"}, "`traceparent` must be a W3C traceparent"),
    ],
)
def test_a_wrong_field_is_named_in_plain_words(fields, message):
    with pytest.raises(InvalidInput) as raised:
        decode(encode({"session_id": "s", "text": "t", **fields}), TurnStopped)
    assert raised.value.message.startswith(message) and "secret" not in raised.value.message


def test_a_missing_field_is_named():
    with pytest.raises(InvalidInput, match=r"^`text` is missing$"):
        decode('{"session_id": "s"}', TurnStopped)


def test_times_are_read_as_people_type_them():
    assert parse_time("--since", "2026-12-01T00:00Z") == 1_796_083_200_000
    assert parse_time("--since", "1796083200000") == 1_796_083_200_000
    assert abs(parse_time("--since", "1.5d") / 1000 - (time.time() - 36 * 3600)) < 60
    with pytest.raises(InvalidInput, match="--since must be"):
        parse_time("--since", "last week")
