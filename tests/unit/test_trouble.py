import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.given_scores import scored
from turnstream.contract.emotion import SIGNALS
from turnstream.contract.skills import Used
from turnstream.emotion import fold as emotion
from turnstream.insight import summary
from turnstream.settings import Settings
from turnstream.skills import fold as skills


def summed_up(steps, **settings):
    settings, folded = Settings(**settings), summary.EMPTY
    for turn, step in enumerate(steps, 1):
        if step == "failure":
            spec, record = skills.spec(settings), Used(key="k", catalog="c", ok=False, turn=turn)
        else:
            role = "assistant" if step == "apology" else "user"
            spec, record = emotion.spec(settings), scored(step, role, turn=turn, time=turn)
        folded = summary.fold(folded, record, spec.marks(record, spec.session.initial), settings)
    return folded


def trouble_of(*steps, **settings):
    return summed_up(steps, **settings).trouble.view()


@pytest.mark.parametrize(
    "steps",
    [
        ["wants_human"],
        ["giving_up"],
        ["complaint", "complaint"],
        ["complaint", "plain", "complaint"],
        ["angry", "angry", "angry"],
        ["apology", "apology", "apology"],
        ["failure", "failure", "failure"],
        ["failure", "apology", "correction", "apology"],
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
        ["correction", *["plain"] * 10] * 20,
    ],
)
def test_these_are_not(steps):
    assert trouble_of(*steps).score < 0.5


def test_trouble_names_its_reasons_and_its_worst_turn():
    trouble = trouble_of("plain", "complaint", "giving_up", "failure", "angry complaint")
    assert trouble.reasons == ("complaint", "giving_up", "failed_use", "anger")
    assert trouble.turn == 3


def test_thanks_resolves_trouble_until_something_else_goes_wrong():
    assert not trouble_of("thanks", "wants_human").resolved
    thanked = trouble_of("wants_human", "thanks", "plain")
    assert (thanked.resolved, thanked.score) == (True, 0.8)
    assert not trouble_of("wants_human", "thanks", "complaint").resolved


def test_the_numbers_are_settings():
    assert trouble_of("correction", trouble_correction=0.6).score == 0.6
    assert trouble_of("wants_human", trouble_wants_human=0).reasons == ()


STEPS = st.lists(st.sampled_from([*SIGNALS, "plain", "angry", "apology", "failure"]), max_size=25)


@given(STEPS, STEPS)
def test_the_score_never_falls_and_never_passes_one(earlier, later):
    assert 0 <= trouble_of(*earlier).score <= trouble_of(*earlier, *later).score <= 1


@given(STEPS, STEPS)
def test_a_summarys_moves_lead_from_its_old_share_to_its_new_one(earlier, later):
    before, after = summed_up(earlier), summed_up(earlier + later)
    assert summary.unpack(summary.pack(after)) == after
    counts = {}
    for table, field, by in summary.share(before) + summary.share_moves(before, after):
        counts[table, field] = counts.get((table, field), 0) + by
    expected = {(table, field): by for table, field, by in summary.share(after)}
    assert {place: by for place, by in counts.items() if by} == expected
