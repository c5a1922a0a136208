import asyncio
import threading

from tests.support.running import working
from turnstream.contract.emotion import Scores
from turnstream.emotion.scoring.language import fnv1a
from turnstream.emotion.scoring.scorer import Scorer
from turnstream.emotion.worker import EmotionService


async def test_a_turn_becomes_one_record_and_an_empty_one_changes_no_mood(settings, client):
    async with working(EmotionService, settings):
        turn = await client.score_turn("s", "我很难过。", turn=3, role="user")
        before = (await client.session("s")).user_emotion
        empty = await client.score_turn("s", " \n", role="user")
    assert (turn.role, turn.turn, turn.dominant, turn.language) == ("user", 3, "sad", "zh")
    assert (turn.length, turn.text_hash) == (5, fnv1a("我很难过。"))
    assert (turn.model, turn.profile) == ("builtin", "go-emotions-28")
    assert (empty.scores, empty.dominant) == (Scores(), "neutral")
    assert (await client.session("s")).user_emotion.scores == before.scores
    assert len((await client.records("s")).records) == 2


async def test_the_event_loop_runs_while_a_text_is_scored(settings, client, monkeypatch):
    loop, score = asyncio.get_running_loop(), Scorer.read

    def score_once_the_loop_has_run(scorer, text, role):
        ran = threading.Event()
        loop.call_soon_threadsafe(ran.set)
        assert ran.wait(5)
        return score(scorer, text, role)

    monkeypatch.setattr(Scorer, "read", score_once_the_loop_has_run)
    async with working(EmotionService, settings):
        assert (await client.score_turn("s", "I am so happy!")).dominant == "pleasant"
