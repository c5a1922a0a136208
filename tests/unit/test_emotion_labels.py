import numpy as np
import pytest

from tests.support.emotion_sentences import SIGNAL_SENTENCES, held_out_sentences
from tests.support.near_copies import near_copies
from tests.support.reported_turns import REPORTED
from turnstream.contract.emotion import DIMENSIONS
from turnstream.contract.errors import InvalidInput
from turnstream.emotion.evaluate import DimensionQuality, evaluation_of
from turnstream.emotion.labelled import Labelled, read_labelled
from turnstream.emotion.models.builtin import ADAPTER
from turnstream.emotion.scoring.profiles import load_profile
from turnstream.emotion.training.feelings import WrittenFeelings
from turnstream.emotion.training.signals import WrittenSignals


def read(profile, **probabilities):
    chosen = load_profile(profile)
    labels = sorted({label for group in chosen.dimensions.values() for label in group})
    given = np.array([probabilities.get(label, 1e-9) for label in labels])
    logits = np.log(given / (1 - given) if chosen.activation == "sigmoid" else given)
    scores = zip(DIMENSIONS, chosen.reader(labels)(logits), strict=True)
    return {name: round(float(score), 3) for name, score in scores if score > 0.001}


def test_a_dimension_is_the_highest_of_its_labels():
    assert read("go-emotions-28", joy=0.3, relief=0.7, remorse=0.4) == {"pleasant": 0.7, "sad": 0.4}


def test_a_label_can_count_in_part():
    assert read("legacy-11", fear=0.8, disgust=0.1) == {"anxious": 0.8, "unwell": 0.4}


def test_a_one_label_model_shares_out_its_probability():
    assert read("zh-8", LABEL_1=0.25, LABEL_6=0.75) == {"anxious": 0.25, "confused": 0.75}


def test_a_profile_that_does_not_fit_the_model_names_the_label():
    with pytest.raises(InvalidInput, match="needs the label 'LABEL_2'"):
        load_profile("zh-8").reader(["POSITIVE", "NEGATIVE"])


def test_a_profile_with_an_unknown_dimension_is_refused(tmp_path):
    (tmp_path / "mine.toml").write_text('activation = "softmax"\n[dimensions]\nhappy = ["A"]')
    with pytest.raises(InvalidInput, match="'happy' is no dimension"):
        load_profile(tmp_path / "mine.toml")


def test_a_labelled_file_is_read_as_people_save_it(tmp_path):
    lines = [
        '\ufeff{"text": "好", "label": " Pleasant", "id": 7}',
        "",
        '{"text": "b", "labels": ["remorse", "sad", "fear"]}',
        '{"text": "c", "labels": []}',
    ]
    (tmp_path / "mine.jsonl").write_bytes("\r\n".join(lines).encode())
    assert read_labelled(tmp_path / "mine.jsonl") == [
        Labelled("好", ("pleasant",)),
        Labelled("b", ("sad", "anxious")),
        Labelled("c", ("neutral",)),
    ]


@pytest.mark.parametrize(
    "table",
    [
        'Text,Emotion\r\n"好, 很好",Pleasant\r\nb,sad|fear\r\n',
        "text\tlabels\n好, 很好\tjoy\nb\tremorse, anxious\n",
        "text;label;labels\n好, 很好;joy;\nb;;sad|fear\n",
    ],
)
def test_a_labelled_file_may_be_a_spreadsheets(tmp_path, table):
    (tmp_path / "mine.csv").write_text(table, "utf-8-sig")
    assert read_labelled(tmp_path / "mine.csv") == [
        Labelled("好, 很好", ("pleasant",)),
        Labelled("b", ("sad", "anxious")),
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ('\n{"text": "a", "label": "cross"}', "line 2: unknown label 'cross'; use pleasant"),
        ('{"text": "a"}', "line 1: give either `label` or `labels`"),
        ('{"text": " ", "label": "sad"}', "line 1: `text` is empty"),
        ("text,label", "line 1: expected one JSON object"),
    ],
)
def test_a_bad_labelled_file_is_refused_with_its_line(tmp_path, content, cause):
    (tmp_path / "mine.jsonl").write_text(content)
    with pytest.raises(InvalidInput, match=cause):
        read_labelled(tmp_path / "mine.jsonl")


def test_an_answer_is_right_when_it_is_any_of_the_labels():
    answers = [(["sad"], "sad"), (["sad"], "angry"), (["sad", "angry"], "angry")]
    result = evaluation_of("builtin", answers)
    assert (result.rows, result.accuracy, result.macro_f1) == (3, 0.6667, 0.6667)
    assert result.dimensions["sad"] == DimensionQuality(1.0, 0.5, 0.6667, rows=2)
    assert result.dimensions["angry"] == DimensionQuality(0.5, 1.0, 0.6667, rows=1)
    assert result.confusions["sad"]["angry"] == 1


def test_a_near_copy_is_found_and_a_sentence_of_the_same_kind_is_not():
    tested = ["You said it was fixed, but it is not.", "你说修好了，根本没有。"]
    near = ["you said that it was fixed but it is not!", "你说修好了，根本就没有"]
    same_kind = ["You said the tests pass, they fail for me.", "你说已经删掉了，可文件还在"]
    assert near_copies(near + same_kind, tested) == list(zip(near, tested, strict=True))


def test_no_test_sentence_has_a_near_copy_among_the_training_sentences():
    feelings, signals = WrittenFeelings(), WrittenSignals()
    trained = feelings.sentences + feelings.framed + signals.turns + signals.replies
    trained += WrittenSignals("contrasts").turns
    tested = [text for *_, text in held_out_sentences() + held_out_sentences(SIGNAL_SENTENCES)]
    assert near_copies([row.text for row in trained], [*tested, *REPORTED]) == []


def test_the_adapter_stays_small_enough_to_ship():
    assert ADAPTER.stat().st_size <= 5_000_000
