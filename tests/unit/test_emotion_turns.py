"""What is read of a turn before any model sees it, and how its signal is decided."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from turnstream.contract.emotion import SIGNALS
from turnstream.emotion.scoring.courtesy import is_courtesy
from turnstream.emotion.scoring.emoji import emoji_feelings
from turnstream.emotion.scoring.prose import prose
from turnstream.emotion.scoring.reasoning import without_reasoning
from turnstream.emotion.scoring.signals import apologises, signal_of
from turnstream.emotion.scoring.user_turn import PASTED_FAULT, user_turn


@pytest.mark.parametrize(
    "reply",
    [
        "<think>I am lost.</think>Done.",
        "<Thinking level='2'>\nI am lost.\n```\n</Thinking>\n\nDone.",
        "I am lost.\n</think>\nDone.",
        "<think>One.</think>Done.\n<think>I am lost, and cut o",
        "<seed:think>I am lost.</seed:think>Done.",
        "◁think▷I am lost.◁/think▷Done.",
        "[THINK]I am lost.[/THINK]Done.",
        "<|channel|>analysis<|message|>I am lost.<|end|><|channel|>final<|message|>Done.",
    ],
)
def test_reasoning_is_not_part_of_the_reply(reply):
    assert prose(reply) == "Done."


@pytest.mark.parametrize(
    "reply",
    [
        "Sorry! It writes `<think>` first and `</think>` last. Sorry!",
        "Sorry! It starts with <think> every time. Sorry!",
        "Sorry!\n```\nsplit('</think>')\n```\nSorry!",
    ],
)
def test_a_reply_about_reasoning_tags_is_kept(reply):
    assert prose(reply).count("Sorry!") == 2


@settings(derandomize=True, max_examples=60)
@given(st.text("ab <>/`\n"), st.text("ab. \n"))
def test_nothing_inside_a_reasoning_block_is_left(thought, answer):
    assert without_reasoning(f"<think> {thought} </think>{answer}").strip() == answer.strip()


@pytest.mark.parametrize(
    ("text", "own"),
    [
        ('same error: {"code": 7}', "same error:"),
        ("还是不行：KeyError: 'id'", "还是不行："),
        (
            'no luck\nTraceback (most recent call last):\n  File "a.py"\nKeyError: 1',
            "no luck",
        ),
    ],
)
def test_a_users_words_are_kept_beside_what_they_paste(text, own):
    assert user_turn(text).spoken == own


def test_the_model_is_told_of_a_pasted_error_only_beside_the_users_own_words():
    paste = "```\nKeyError: 1\n```"
    assert user_turn(f"`make` says\n{paste}").passage == f"make says{PASTED_FAULT}"
    assert user_turn("like this\n```\nx = 1\n```").passage == "like this"
    assert user_turn(paste).passage == ""


@settings(derandomize=True, max_examples=40)
@given(st.text("ab 好🙂", min_size=200, max_size=2000))
def test_a_users_turn_of_any_length_is_read_by_its_two_ends(middle):
    passage = user_turn(f"Still wrong, {middle}, get a person.").passage
    assert passage.startswith("Still wrong") and passage.endswith("get a person.")
    assert len(passage.encode()) <= 305


def test_emoji_state_feelings_unless_they_only_decorate():
    assert emoji_feelings("❤️ 👎🏽 🤬") == {"pleasant": 0.6, "angry": 0.85}
    assert emoji_feelings("✅ Shipped 🚀 ⚠️ ❌") == {}


def test_courtesy_that_brings_bad_news_is_more_than_courtesy():
    assert is_courtesy("Thank you so much for waiting!") and is_courtesy("感谢您的耐心等待！")
    assert not is_courtesy("Thanks for waiting, but it failed.")
    assert not is_courtesy("All the tests pass!")


@pytest.mark.parametrize(
    ("chances", "place", "signal"),
    [
        ({"complaint": 0.3, "correction": 0.25}, "reply", "complaint"),
        ({"thanks": 0.99, "correction": 0.9}, "reply", "correction"),
        ({"thanks": 0.9, "complaint": 0.2}, "reply", "thanks"),
        ({"complaint": 0.3}, "reply", None),
        ({"complaint": 0.3}, "after_pushback", "complaint"),
        ({"complaint": 0.99}, "first", None),
        ({"giving_up": 0.99}, "first", None),
        ({"wants_human": 0.99}, "first", "wants_human"),
        ({"giving_up": 0.99}, "reply", "giving_up"),
        ({"giving_up": 0.6}, "reply", "complaint"),
        ({"giving_up": 0.45}, "reply", None),
    ],
)
def test_a_signal_depends_on_its_evidence_and_on_the_turns_place(chances, place, signal):
    assert signal_of(dict.fromkeys(SIGNALS, 0.0) | chances, place) == signal


@pytest.mark.parametrize(
    "opening", ["Dear Ann,", "Here is a draft:", "尊敬的客户：", "道歉信如下："]
)
def test_an_apology_in_a_drafted_letter_is_not_the_assistants(opening):
    spoken = f"My mistake.\n{opening}\nI am sorry."
    told = [apologises({"apology": 1.0}, each, spoken) for each in ("My mistake.", "I am sorry.")]
    assert told == [True, False]
