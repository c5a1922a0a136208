"""Which request is blamed, and what it is counted under."""

from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from tests.support.given_scores import scored
from tests.support.stories import SPECS, folded, replied, routed, searched, timed
from turnstream.contract.ratings import Rated
from turnstream.contract.skills import Used
from turnstream.insight import chance, counting, requests, summary


def asks(turn, text, intent=None, *suggested, aside=False, **fields):
    """The three records of a prompt."""
    fields["turn"] = turn
    return [
        searched(*suggested, **fields),
        routed(intent, aside=aside, **fields),
        scored(text, **fields),
    ]


def counted(steps, measure):
    table = folded(timed(steps))[1]
    start = f"{measure} "
    return {field.removeprefix(start): n for field, n in table.items() if field.startswith(start)}


def test_pushback_counts_against_all_that_served_the_request_and_nothing_of_the_complaint():
    steps = [
        *asks(1, "plain", "refund", "offered", tags=("v1",), agent_id="triage"),
        Used(key="used", catalog="c", ok=True),
        replied(calls=["pay error", "pay", "ask rejected"], agent_id="billing"),
        *asks(2, "complaint", "small_talk", "by-chance", tags=("v2",), agent_id="human"),
    ]
    blamed = ["intent:refund", "skill:offered", "skill:used", "tool:pay", "tool:ask", "tag:v1"]
    once = dict.fromkeys([*blamed, "agent:billing", "sessions"], 1)
    assert counted(steps, "pushback") == once
    assert counted(steps, "requests") == once | {"sessions": 2, "tag:v2": 1, "agent:human": 1}
    assert counted(steps, "calls") == {"tool:pay": 2, "tool:ask": 1}
    assert (counted(steps, "errors"), counted(steps, "rejected")) == (
        {"tool:pay": 1},
        {"tool:ask": 1},
    )


def test_a_second_complaint_counts_against_the_attempt_to_mend_and_no_intent():
    steps = [*asks(1, "plain", "a"), *asks(2, "complaint", "small_talk"), replied(calls=["fix"])]
    steps += asks(3, "correction")
    assert counted(steps, "pushback") == {"sessions": 2, "intent:a": 1, "tool:fix": 1}


def test_a_complaint_after_a_thank_you_is_about_the_request_before_that():
    steps = [*asks(1, "plain", "a"), *asks(2, "thanks", "small_talk", aside=True)]
    assert counted([*steps, *asks(3, "complaint")], "pushback") == {"sessions": 1, "intent:a": 1}


@pytest.mark.parametrize(
    ("ratings", "blamed"),
    [
        ([("bad", None, "user")], ["b"]),
        ([("bad", 1, "user")], ["a"]),
        ([("bad", "1", "user"), ("bad", 1, "reviewer")], ["a"]),
        ([("bad", 1, "user"), ("good", 2, "user")], ["a"]),
        ([("bad", 1, "user"), ("good", 1, "user")], []),
        ([("bad", None, "user"), ("good", None, "user")], []),
    ],
)
def test_a_bad_rating_counts_once_against_its_turn_or_the_last_real_request(ratings, blamed):
    steps = [*asks(1, "plain", "a"), "reply", *asks(2, "plain", "b"), "reply", *asks(3, "thanks")]
    steps += [Rated(rating=rating, turn=turn, by=by) for rating, turn, by in ratings]
    found = counted(steps, "pushback")
    assert (found.pop("sessions", 0), list(found)) == (len(blamed), [f"intent:{x}" for x in blamed])


def test_a_host_that_names_no_turns_still_has_its_intents_paired_with_its_messages():
    steps = ["plain", "reply", routed("a"), "plain", "reply", "complaint", routed("b")]
    assert counted(steps, "requests") == {"sessions": 3, "intent:": 1, "intent:a": 1}
    assert counted(steps, "pushback") == {"sessions": 1, "intent:a": 1}


TURNS = st.tuples(
    st.sampled_from(["plain", "complaint", "thanks"]),
    st.sampled_from(["a", "b", None]),
    st.sampled_from(["one", "two"]),
)


def conversation(turns):
    return timed(
        step
        for turn, (text, intent, name) in enumerate(turns)
        for step in (
            *asks(turn, text, intent, name, agent_id=name),
            replied(calls=[name], turn=turn),
        )
    )


@given(st.lists(TURNS, max_size=12), st.randoms())
def test_the_order_of_arrival_changes_no_figure(turns, random):
    records = conversation(turns)
    shuffled, table = folded(random.sample(records, len(records)))
    assert table == folded(records)[1]
    assert summary.unpack(summary.pack(shuffled)) == shuffled
    whole = {field: by for name, field, by in counting.share(shuffled) if name.count(":") == 1}
    assert table == whole


@given(st.lists(TURNS, max_size=12), st.permutations(SPECS))
def test_a_conversation_with_one_time_is_counted_alike_whichever_service_is_ahead(turns, specs):
    records = [replace(record, occurred=5) for record in conversation(turns)]
    apart = [record for spec in specs for record in records if isinstance(record, spec.records)]
    assert folded(apart)[1] == folded(conversation(turns))[1]


@given(st.lists(TURNS, min_size=10, max_size=25))
def test_a_long_sessions_summary_stays_small_and_loses_no_count(turns):
    records = conversation(turns)
    whole, table = folded(records)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(summary, "MOST_NOTES", 30)
        short, same = folded(records)
    assert len(short.notes) <= 30 and same == table
    assert short.counts == whole.counts and short.counts.requests == len(turns)
    assert short.trouble == whole.trouble


@pytest.mark.parametrize("seed", range(12))
def test_looking_only_at_the_last_notes_counts_as_looking_at_all_does(seed, monkeypatch):
    monkeypatch.setattr(requests, "_CONTEXT_NOTES", 2)
    random, records = Random(seed), []
    for number in range(120):
        text = random.choice(["plain", "complaint", "thanks"])
        kinds = [*asks(None, text, "a", "k", aside=text == "thanks"), replied(calls=["t"])]
        kinds += [Rated(rating=random.choice(["good", "bad"]))] * (random.random() < 0.1)
        named = random.random() < (0, 0.5, 1, 1)[seed % 4]
        turn = number // 4 - random.choice([0] * 9 + [1, 5]) if named else None
        records.append(replace(random.choice(kinds), turn=turn))
    late = sorted(timed(records), key=lambda record: record.occurred + random.randrange(4))
    after, table = folded(late)
    assert after == after.recounted()
    assert table == {field: by for _, field, by in counting.share(after)}


def test_a_fork_shows_its_parents_trouble_and_counts_only_its_own():
    fork, table = folded(timed(["plain", "giving_up"]), copy=True)
    assert fork.trouble.troubled and not table
    calm = folded(timed(["plain"], 10), fork)[1]
    assert (calm["sessions"], calm["troubled sessions"], calm["reason:giving_up"]) == (1, 0, 0)
    assert folded(timed(["wants_human"], 10), fork)[1]["troubled sessions"] == 1


def test_tools_past_the_bound_are_counted_together():
    steps = [replied(calls=[f"t{turn}-{n}" for n in range(40)]) for turn in range(5)]
    calls = counted(steps, "calls")
    assert (len(calls), sum(calls.values())) == (summary.MOST_LABELS["tool"], 200)


def test_only_what_chance_cannot_explain_is_marked():
    assert chance.interval(40, 200) == (0.1505, 0.2609)
    assert chance.difference(40, 200, 100, 1000) == "higher"
    assert chance.difference(100, 1000, 40, 200) == "lower"
    assert {chance.difference(*few, 100, 1000) for few in [(1, 2), (2, 2), (0, 0), (0, 9)]} == {
        None
    }
