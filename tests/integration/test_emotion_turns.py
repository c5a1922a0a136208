"""The built-in model on the kinds of turn in which the words mislead, and on signals."""

import numpy as np
import pytest

from tests.support.emotion_sentences import SIGNAL_SENTENCES, held_out_sentences
from tests.support.reported_turns import REPORTED
from turnstream.emotion.models.builtin import BUILTIN_PROFILE, builtin_folder
from turnstream.emotion.scoring.profiles import load_profile
from turnstream.emotion.scoring.scorer import LEAST_FEELING, Scorer
from turnstream.models.classifier import Classifier
from turnstream.settings import Settings

REPORT = " ".join(f"Step {step} copies table {step} to the cache." for step in range(30))
LOG = "\n".join(f"2025-03-01 10:00:{at:02} worker-{at} lost its lease (code 7)" for at in range(40))


@pytest.fixture(scope="module")
def classifier():
    return Classifier(builtin_folder(Settings().model_dir))


@pytest.fixture(scope="module")
def read(classifier):
    return Scorer(classifier, load_profile(BUILTIN_PROFILE)).read


@pytest.mark.parametrize(
    ("text", "allowed"),
    [
        ("<think>我不确定用户指的是哪个文件。</think>文件共有 42 行。", "neutral"),
        ("别担心，数据都还在。", "neutral pleasant"),
        ("我不担心", "neutral pleasant"),
        ("We have never been disappointed with it.", "neutral pleasant"),
        ("There is no cause for alarm, the disk is fine.", "neutral pleasant"),
        ("Thanks for your patience! Unfortunately the deploy failed again.", "sad"),
        (f"Thanks for your patience! {REPORT} Unfortunately the deploy failed again.", "sad"),
        ("多谢等候！很遗憾，数据没能找回来。", "sad"),
        ("🤬🤬", "angry"),
        ("❤️", "pleasant"),
        ("The build failed again 😡", "angry"),
        ("Great 🙄", "angry"),
    ],
    ids=range(12),
)
def test_misleading_words_do_not_set_the_feeling(read, text, allowed):
    assert read(text).scores.dominant in allowed.split()


@pytest.mark.parametrize("language", ["en", "zh"])
def test_most_turns_get_their_signal(read, language):
    rows = held_out_sentences(SIGNAL_SENTENCES)
    rows = [row for row in rows if row[0] == language and "apology" not in row[1]]
    wrong = [text for _, kind, text in rows if (read(text, "user").signal or "none") != kind]
    assert len(wrong) <= 0.15 * len(rows), wrong


@pytest.mark.parametrize(
    ("text", "signal"),
    [
        ("还是不行", "complaint"),
        ("Great, now nothing compiles.", "complaint"),
        ("算了，我自己来", "giving_up"),
        ("转人工", "wants_human"),
        ("The export crashes on start, can you take a look?", None),
    ],
)
def test_a_signal_is_the_same_beside_a_pasted_log(read, text, signal):
    for turn in (text, f"{text}\n{LOG}", f"{LOG}\n\n{text}", f"{text}\n```\n{LOG}\n```"):
        reading = read(turn, "user")
        assert reading.signal == signal
        assert reading.scores.dominant != "pleasant"


def test_turns_that_were_once_misjudged_get_their_signal(read):
    given = {text: read(text, "user").signal for text in REPORTED}
    assert {text: signal for text, signal in given.items() if signal not in REPORTED[text]} == {}


def test_pasted_output_of_a_failed_build_is_no_complaint(read):
    output = (
        "Run pytest -q\n"
        "FAILED tests/test_cart.py::test_total - AssertionError: assert 3 == 4\n"
        "1 failed, 20 passed in 1.20s\n"
        "##[error]Process completed with exit code 2."
    )
    assert read(output, "user").signal is None


@pytest.mark.parametrize(
    "reply",
    [
        f"Sure.\n\nDear Mr. Hale,\n\nI am sorry that I got your invoice wrong. {REPORT}",
        "可以这样写：\n\n尊敬的李老师：\n对不起，是我把时间弄错了。",
    ],
    ids=["en", "zh"],
)
def test_a_drafted_letter_is_not_the_assistants_apology(read, reply):
    assert not read(reply).apology


def test_a_signal_and_an_apology_are_found_in_a_long_turn(read):
    assert read(f"{REPORT} Just get me a real person.", "user").signal == "wants_human"
    assert read(f"{REPORT} Sorry, I had the order wrong. {REPORT}").apology


@pytest.mark.parametrize(
    "text",
    [
        "That is a shame. Would you mind getting a human agent for me? Many thanks!",
        "我上周买的鞋到现在还没发货，单号也查不到。请让人工客服跟我联系，谢谢。",
    ],
    ids=["en", "zh"],
)
def test_asking_for_a_person_is_heard_among_polite_sentences(read, text):
    assert read(text, "user").signal == "wants_human"


def test_only_a_plain_sentence_leaves_the_network_early(classifier):
    def leaves(text):
        ids = classifier.tokenize(text)
        early = classifier.run(ids, LEAST_FEELING).logits
        return not np.array_equal(early, classifier.logits(ids))

    assert leaves("The function returns the number of rows in the table.")
    assert not leaves("I am terrified of Monday.")
