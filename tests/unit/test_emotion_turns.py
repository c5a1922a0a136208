"""What is read of a turn before any model sees it, and how its signal is decided."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from turnstream.contract.emotion import SIGNALS
from turnstream.emotion.scoring.courtesy import is_courtesy
from turnstream.emotion.scoring.emoji import emoji_feelings
from turnstream.emotion.scoring.passages import spoken_part
from turnstream.emotion.scoring.prose import prose
from turnstream.emotion.scoring.reasoning import without_reasoning
from turnstream.emotion.scoring.signals import signal_of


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
    assert spoken_part(text, "user") == own


def test_emoji_state_feelings_unless_they_only_decorate():
    assert emoji_feelings("❤️ 👎🏽 🤬") == {"pleasant": 0.6, "angry": 0.85}
    assert emoji_feelings("✅ Shipped 🚀 ⚠️ ❌") == {}


def test_courtesy_that_brings_bad_news_is_more_than_courtesy():
    assert is_courtesy("Thank you so much for waiting!") and is_courtesy("感谢您的耐心等待！")
    assert not is_courtesy("Thanks for waiting, but it failed.")
    assert not is_courtesy("All the tests pass!")


def test_bad_signals_count_together_and_come_before_thanks():
    def told(whole=True, **chances):
        return dict.fromkeys(SIGNALS, 0.0) | chances, whole

    assert signal_of([told(complaint=0.3, correction=0.25)]) == "complaint"
    assert signal_of([told(thanks=0.99), told(giving_up=0.6)]) == "giving_up"
    assert signal_of([told(thanks=0.9, complaint=0.2)]) == "thanks"
    assert signal_of([told(whole=False, complaint=0.6)]) is None
    assert signal_of([]) is None
