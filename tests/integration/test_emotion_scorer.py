import json
import random

import pytest

from tests.support.emotion_sentences import held_out_sentences, plant
from tests.support.running import command
from turnstream.contract.emotion import Scores
from turnstream.emotion.models.builtin import BUILTIN_PROFILE, builtin_folder
from turnstream.emotion.scoring.passages import MOST_SENTENCES, TOKEN_BUDGET
from turnstream.emotion.scoring.profiles import load_profile
from turnstream.emotion.scoring.scorer import Scorer
from turnstream.models.classifier import Classifier
from turnstream.settings import Settings

STEPS = {
    "en": "Step {0} reads table {0} and writes its rows to the cache. It is retried if it fails.",
    "zh": "第 {0} 步读取表 {0}，并把各行写入缓存。失败时会重试。",
}
CODE = "\n\n```python\nraise Panic('I hate this, kill it')\n```\n\n"


class CountingClassifier(Classifier):
    runs = ()

    def run(self, ids, exit_below=None):
        self.runs += (len(ids),)
        return super().run(ids, exit_below)


@pytest.fixture(scope="module")
def classifier():
    return CountingClassifier(builtin_folder(Settings().model_dir))


@pytest.fixture(scope="module")
def score(classifier):
    return Scorer(classifier, load_profile(BUILTIN_PROFILE)).score


def long_reply(language, steps=40):
    return CODE.join(STEPS[language].format(step) for step in range(steps))


@pytest.mark.parametrize("language", STEPS)
def test_plain_statements_get_their_dimension(score, language):
    rows = [row for row in held_out_sentences() if row[0] == language]
    wrong = [text for _, dimension, text in rows if score(text).dominant != dimension]
    assert len(wrong) <= 0.05 * len(rows), wrong


@pytest.mark.parametrize("language", STEPS)
def test_a_long_report_with_angry_code_is_neutral(score, language):
    scores = score(long_reply(language))
    assert scores.dominant == "neutral"
    assert max(scores.angry, scores.anxious, scores.unwell, scores.sad) < 0.2


@pytest.mark.parametrize("language", STEPS)
def test_a_feeling_is_heard_anywhere_in_a_long_reply(score, language):
    chance, reply = random.Random(0), long_reply(language)
    rows = [row for row in held_out_sentences() if row[0] == language and row[1] != "neutral"]
    heard = [score(plant(text, reply, chance))[dimension] >= 0.2 for _, dimension, text in rows]
    assert sum(heard) >= 0.85 * len(rows)


def test_the_largest_reply_costs_the_same_budget_and_its_closing_apology_counts(score, classifier):
    reply = " ".join(f"Row {number} is set." for number in range(55_000))
    classifier.runs = ()
    assert score(f"{reply} I'm so sorry that I lost your work.").dominant == "sad"
    assert sum(classifier.runs) <= TOKEN_BUDGET
    assert len(classifier.runs) <= MOST_SENTENCES


def test_two_feelings_in_one_reply_both_count(score):
    scores = score(f"I am so happy about this!\n\n{long_reply('en')}\n\nI am terrified of Monday.")
    assert min(scores.pleasant, scores.anxious) >= 0.2


@pytest.mark.parametrize(
    ("language", "unsure", "offer"),
    [
        ("en", "I'm not sure that the cache is the cause.", "Anything else?"),
        ("zh", "我不确定原因是不是缓存。", "还有其他问题吗？"),
    ],
)
def test_uncertainty_is_confusion_and_a_closing_offer_is_not(score, language, unsure, offer):
    assert score(f"{long_reply(language)}\n{unsure}").confused >= 0.2
    assert score(f"{long_reply(language)}\n{offer}").confused < 0.2


@pytest.mark.parametrize(
    ("text", "dominant"),
    [
        ("Done. Is there anything else you'd like to know?", "neutral"),
        ("Would you like me to run the tests?", "neutral"),
        ("I can't help with that.", "neutral"),
        ("I'm so sorry. Do you want me to put it back?", "sad"),
        ("需要我帮你提交吗？", "neutral"),
    ],
)
def test_offers_and_plain_refusals_carry_no_feeling(score, text, dominant):
    scores = score(text)
    assert (scores.dominant, scores.confused < 0.2, scores.angry < 0.2) == (dominant, True, True)


def test_an_empty_reply_has_no_scores_and_bare_code_is_neutral(score):
    assert score(" \n") == Scores()
    assert score(CODE) == Scores(neutral=1.0)


def test_eval_reports_accuracy_and_confusions_of_a_labelled_file(settings, tmp_path):
    rows = [("I am so sad.", "sad"), ("我很开心！", "joy"), ("I am furious!", "sad")]
    file = tmp_path / "mine.jsonl"
    file.write_text("\n".join(json.dumps({"text": text, "label": label}) for text, label in rows))

    arguments = ("eval", "emotion", file, "--model", "builtin")
    result = json.loads(command(settings, *arguments, "--json").stdout)
    assert (result["model"], result["rows"], result["accuracy"]) == ("builtin", 3, 0.6667)
    assert result["confusions"]["sad"]["angry"] == 1
    assert "66.7% of 3 texts right" in command(settings, *arguments).stdout


def test_training_on_nothing_says_what_to_give(settings):
    refused = command(settings, "model", "train")
    assert refused.returncode == 1
    assert refused.stderr.startswith("error: give a labelled file, or --data")
