from functools import reduce

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import json, structs

from turnstream.contract.emotion import DIMENSIONS, Moods, Scores, TurnScored
from turnstream.emotion.fold import spec
from turnstream.emotion.scoring.language import fnv1a, language_of
from turnstream.settings import Settings

FOLD = spec(Settings()).session


def turn(role="assistant", **scores):
    scores = Scores(**scores)
    facts = {"language": "en", "length": 1, "text_hash": 0, "model": "m", "profile": "p"}
    return TurnScored(role=role, scores=scores, dominant=scores.dominant, **facts)


def after(*turns, fold=FOLD):
    return reduce(fold.step, turns, fold.initial)


any_turn = st.builds(
    turn, st.sampled_from(["assistant", "user"]), **dict.fromkeys(DIMENSIONS, st.floats(0, 1))
)


def test_a_turn_decays_every_score_and_adds_a_bounded_step_where_it_counts():
    mood = after(turn(sad=0.9, angry=0.21), turn(pleasant=0.2, sad=0.19)).assistant
    assert structs.astuple(mood.scores) == pytest.approx((0.2, 0.2125, 0.1785, 0, 0, 0, 0))
    assert (mood.dominant, mood.turns) == ("sad", 2)


def test_a_turn_with_every_dimension_under_the_threshold_leaves_the_scores_alone():
    mood = after(turn(sad=0.9), turn(sad=0.19, neutral=0.19), turn()).assistant
    assert (mood.scores, mood.turns) == (Scores(sad=0.25), 3)


def test_five_sad_turns_and_ten_neutral_ones_leave_sad_under_the_threshold():
    sad = [turn(sad=1.0)] * 5
    assert after(*sad, *[turn(neutral=1.0)] * 9).assistant.dominant == "sad"
    mood = after(*sad, *[turn(neutral=1.0)] * 10).assistant
    assert mood.scores.sad < 0.2 and (mood.dominant, mood.scores.neutral) == ("neutral", 1.0)


def test_a_saturated_neutral_hides_no_feeling():
    assert after(*[turn(neutral=1.0)] * 20, turn(angry=0.8)).assistant.dominant == "angry"


def test_the_four_numbers_are_settings_and_key_the_snapshots():
    tuned = Settings(emotion_threshold=0.5, emotion_decay=0.5, emotion_step=0.6, emotion_cap=0.8)
    fold = spec(tuned).session
    mood = after(turn(sad=0.9, angry=0.7), turn(sad=0.9, angry=0.4), fold=fold).assistant
    assert mood.scores == Scores(sad=0.8, angry=0.3)
    assert fold.signature != FOLD.signature


@given(st.lists(any_turn, max_size=80))
def test_scores_stay_bounded_and_each_role_has_its_own_mood(turns):
    moods = after(*turns)
    own = [each for each in turns if each.role == "user"]
    assert moods.user == after(*own).user
    assert [point.scores for point in moods.user.trend] == [each.scores for each in own[-30:]]
    assert all(0 <= score <= 1 for score in structs.astuple(moods.assistant.scores))


@given(st.lists(any_turn, max_size=20), st.lists(any_turn, max_size=20))
def test_going_through_a_snapshot_changes_nothing(earlier, later):
    restored = json.decode(json.encode(after(*earlier)), type=Moods)
    assert reduce(FOLD.step, later, restored) == after(*earlier, *later)


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("", "en"),
        ("Café résumé", "en"),
        ("构建已经完成。", "zh"),
        ("中文字 abcdefg", "en"),
        ("中文字   abcdef\n\n", "zh"),
        ("𠀀𠀁 ab", "zh"),
        ("東京の天気は晴れです。", "ja"),
        ("東京都知事選挙の結果を発表", "ja"),
        ("ありがとう", "ja"),
        ("这家店的名字叫做东京の味，我们明天中午一起去吃饭吧", "zh"),
        ("감사합니다", "ko"),
        ("大韓民國은 民主共和國이다", "ko"),
        ("The Korean word 감사 means thanks", "en"),
    ],
)
def test_language(text, language):
    assert language_of(text) == language


def test_the_hash_is_32_bit_fnv_1a():
    assert [fnv1a(text) for text in ("", "a", "foobar")] == [0x811C9DC5, 0xE40C292C, 0xBF9CF968]
