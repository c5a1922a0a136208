import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.stories import folded, replied, timed
from turnstream.contract.emotion import SIGNALS


def trouble_of(*steps, **settings):
    return folded(timed(steps), **settings)[0].trouble.view()


@pytest.mark.parametrize(
    "steps",
    [
        ["wants_human"],
        ["giving_up"],
        ["complaint", "complaint"],
        ["angry", "angry"],
        ["apology", "apology", "apology", "apology"],
        ["failure", "failure", "failure"],
        ["interruption"] * 5,
        [replied(calls=["pay error a", "look", *["pay error a"] * 3])],
        [replied(calls=["look ok a"] * 8)],
        ["plain", "bad"],
        ["bad by reviewer", "good"],
        ["good by reviewer", "giving_up"],
        ["giving_up", "good by reviewer", "bad"],
    ],
)
def test_these_conversations_are_troubled(steps):
    assert trouble_of(*steps).score >= 0.5


@pytest.mark.parametrize(
    "steps",
    [
        ["correction"],
        ["correction", "apology"],
        ["complaint"],
        ["angry"],
        ["failure", "failure"],
        ["complaint", "thanks", "complaint"],
        ["correction", *["plain"] * 30] * 10,
        ["interruption", "reply"] * 10,
        [replied(calls=["test error a", "edit", "test ok a", "edit", "test ok a"])] * 10,
        ["bad", "good"],
        ["giving_up", "bad", "good by reviewer"],
        ["giving_up", "good by reviewer", "correction"],
    ],
)
def test_these_are_not(steps):
    assert trouble_of(*steps).score < 0.5


def test_trouble_names_its_reasons_and_its_worst_record():
    trouble = trouble_of("plain", "complaint", "giving_up", "failure", "angry", "bad")
    assert trouble.reasons == ("complaint", "giving_up", "failed_use", "anger", "bad_rating")
    assert (trouble.event_id, trouble.ratings) == ("e3", {"user": "bad"})


def test_only_a_good_rating_resolves_trouble_and_only_until_something_else_goes_wrong():
    assert not trouble_of("wants_human", "thanks").resolved
    rated = trouble_of("wants_human", "good", "plain")
    assert (rated.resolved, rated.score) == (True, 0.8)
    assert not trouble_of("wants_human", "good", "complaint").resolved
    assert not trouble_of("bad by reviewer", "good").resolved


def test_a_reviewer_who_thinks_again_gets_the_earlier_reasons_back():
    assert trouble_of("giving_up", "good by reviewer").reasons == ()
    again = trouble_of("giving_up", "good by reviewer", "bad by reviewer")
    assert again.reasons == ("giving_up", "bad_rating")


def test_the_numbers_are_settings():
    assert trouble_of("correction", trouble_correction=0.6).score == 0.6
    assert trouble_of("wants_human", trouble_wants_human=0).reasons == ()


SIGNS = [*SIGNALS, "plain", "angry", "apology", "failure", "interruption", "reply"]
STEPS = st.lists(st.sampled_from(SIGNS), max_size=25)


@given(STEPS, STEPS)
def test_without_ratings_the_score_never_falls_and_never_passes_one(earlier, later):
    assert 0 <= trouble_of(*earlier).score <= trouble_of(*earlier, *later).score <= 1


@given(st.lists(st.sampled_from([*SIGNS, "good", "bad", "good by reviewer"])), st.randoms())
def test_trouble_follows_when_things_occurred_and_not_when_they_arrived(steps, chance):
    records = timed(steps)
    shuffled = chance.sample(records, len(records))
    assert folded(shuffled)[0].trouble == folded(records)[0].trouble
