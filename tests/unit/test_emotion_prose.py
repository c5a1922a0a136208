import pytest
from hypothesis import given
from hypothesis import strategies as st

from turnstream.emotion.scoring.prose import prose
from turnstream.emotion.scoring.sentences import sentences
from turnstream.emotion.scoring.uncertainty import uncertainty

MARKS = ["`", "```", "~~~", "\n", " ", "    ", "|", ">", "[", "](", ")", "<", "*", ".", "!", "。"]
markdown = st.lists(st.sampled_from([*MARKS, "word", "好", "😀", "http://"]) | st.text()).map(
    "".join
)
plain_sentences = st.lists(
    st.sampled_from(["It works.", "Why not?", "I am sorry!", "真的很抱歉。", "为什么？", "ठीक है।"]),
    min_size=1,
    unique=True,
)


@pytest.mark.parametrize(
    "dropped",
    [
        "```python\nraise Furious('I hate this')\n```",
        "~~~\nI hate this\n~~~",
        "````md\n```\nI hate this\n```\n````",
        "1. ```sh\n   kill -9 1\n   ```",
        "    hate = True",
        "| mood | why |\n|---|---|\n| furious | all of it |",
        "mood | why\n--- | ---\nfurious | all of it",
        "> I hate this",
        "2024-05-01 10:00:00 FATAL the worker died",
        "ERROR could not connect",
        "\x1b[1;31mFATAL\x1b[0m out of memory",
        'Traceback (most recent call last):\n  File "a.py", line 1\nValueError: awful',
        "$ rm -rf horrible",
        "[I hate this](https://example.com/hate)",
        "![a sad face](sad.png)",
        "https://example.com/terrible?angry=1",
        "`panic()`",
    ],
)
def test_what_the_speaker_does_not_say_is_dropped(dropped):
    assert prose(f"Before.\n\n{dropped}\n\nAfter.").split() == ["Before.", "After."]


@pytest.mark.parametrize(
    ("text", "spoken"),
    [
        ("## **So** sorry", "So sorry"),
        ("See: ```py\nhate()\n```\nSorry.", "See: \nSorry."),
        ("- a\n\n    I fear for `user_id` here.", "a\n I fear for here."),
        ("Sorry, `ls | sort | wc` was wrong.", "Sorry, was wrong."),
        ("I\xa0am\tnot  sure", "I am not sure"),
        ("- [x] 真的*很*抱歉", "真的很抱歉"),
        ("1. Steps\n    - I am worried", "Steps\nI am worried"),
        ("I am so\nsorry.\r\nTruly.", "I am so sorry.\nTruly."),
        ("FAILED AGAIN, you fool", "FAILED AGAIN, you fool"),
        ("Sorry.\n```\nnever closed", "Sorry."),
        ("I am <b>glad</b> that 1 < 2.", "I am glad that 1 < 2."),
    ],
)
def test_speech_is_kept_without_its_markup(text, spoken):
    assert prose(text) == spoken


@given(plain_sentences, st.text(st.characters(exclude_characters="`")))
def test_nothing_inside_a_fence_changes_the_prose(said, code):
    text = " ".join(said)
    assert prose(f"{text}\n```\n{code}\n```\n{text}").split() == text.split() * 2


@given(markdown)
def test_prose_only_ever_removes(text):
    remaining = iter(text)
    assert all(character in remaining for character in "".join(prose(text).split()))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Run main.py on 3.11, e.g. today. Done!", ["Run main.py on 3.11, e.g. today.", "Done!"]),
        ("对不起。他说：“好！”然后走了", ["对不起。", "他说：“好！”", "然后走了"]),
        ("残念です。またね", ["残念です。", "またね"]),
        ("Wait... what?! Wait...", ["Wait...", "what?!"]),
        ("12.\n---\n😢", ["😢"]),
    ],
)
def test_sentences_end_where_their_script_ends_them(text, expected):
    assert sentences(text) == expected


@given(plain_sentences, st.sampled_from([" ", "\n"]))
def test_joined_sentences_come_apart_again(said, gap):
    assert sentences(gap.join(said)) == said


@given(markdown, st.integers(1, 40))
def test_a_sentence_is_a_short_piece_of_its_text(text, repeats):
    found = sentences(text * repeats)
    assert len(set(found)) == len(found)
    assert all(part in text * repeats and 0 < len(part.encode()) <= 200 for part in found)


# Quadratic work on any of these would take hours, and so meet the suite's own time limit.
@pytest.mark.parametrize("unit", [*MARKS, "a", "a.", "a(", "[a](", "<a", "我", "http://", "i am "])
def test_the_largest_text_of_any_shape_keeps_its_last_sentence(unit):
    spoken = prose(f"So {unit * (2**20 // len(unit.encode()))}\nI am not sure why.")
    assert sentences(spoken)[-1] == "I am not sure why."
    assert uncertainty(spoken)


@pytest.mark.parametrize(
    "text",
    [
        "I'm not entirely sure that this is the cause.",
        "I don’t know why it passes.",
        "I may be wrong here.",
        "Could you clarify which file?",
        "我不太确定这是不是原因。",
        "可能是我理解错了。",
        "你指的是哪个分支？",
    ],
)
def test_the_speakers_own_uncertainty_is_found(text):
    assert uncertainty(text) >= 0.2


@pytest.mark.parametrize(
    "text",
    [
        "Anything else?",
        "Is there anything else I can help with?",
        "If you're not sure, run it twice.",
        "The function may return null.",
        "Make sure that the port is free.",
        "还有什么可以帮您的吗？",
        "如果你不确定，可以再运行一次。",
        "不确定性原理是量子力学的基础。",
    ],
)
def test_an_offer_or_someone_elses_uncertainty_is_not(text):
    assert uncertainty(text) == 0
