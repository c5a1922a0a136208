import asyncio
import threading
from dataclasses import replace

from tests.support.running import working
from turnstream import Client
from turnstream.contract.calls import Call
from turnstream.contract.emotion import Scores, TurnScored, TurnStopped
from turnstream.emotion.scoring.language import fnv1a
from turnstream.emotion.scoring.scorer import Scorer
from turnstream.emotion.worker import EmotionService


async def test_a_turn_becomes_one_record_and_an_empty_one_changes_no_mood(settings, client):
    async with working(EmotionService, settings):
        turn = await client.score_turn("s", "我很难过。", turn=3, role="user")
        before = (await client.session("s")).user_emotion
        empty = await client.score_turn("s", " \n", role="user")
    assert (turn.role, turn.turn, turn.dominant, turn.language) == ("user", 3, "sad", "zh")
    assert turn.length == 5
    assert (turn.model, turn.profile) == ("builtin", "go-emotions-28")
    assert (empty.scores, empty.dominant) == (Scores(), "neutral")
    assert (await client.session("s")).user_emotion.scores == before.scores
    assert len((await client.records("s")).records) == 2


async def test_a_turn_of_calls_alone_is_recorded_and_is_no_part_of_the_mood(settings, client):
    async with working(EmotionService, settings):
        await client.score_turn("s", "I am so happy!")
        before = (await client.session("s")).emotion
        await client.request(TurnStopped(session_id="s", text="", calls=(Call("Bash", "error"),)))
    assert (await client.session("s")).emotion == before
    assert (await client.records("s")).records[1]["tools"] == {"Bash": {"calls": 1, "errors": 1}}


async def test_a_hash_is_keyed_unless_the_turn_asks_for_a_plain_one_or_none(settings, client):
    async def hash_of(client, session_id, **asked):
        result = await client.request(TurnStopped(session_id=session_id, text="482913", **asked))
        return result.record_as(TurnScored).text_hash

    async with working(EmotionService, settings):
        keyed = await hash_of(client, "s")
        assert await hash_of(client, "s", hash_text=True) == fnv1a("482913")
        assert await hash_of(client, "s", hash_text=False) == 0
    async with working(EmotionService, settings):
        assert await hash_of(client, "another") == keyed
    elsewhere = replace(settings, namespace=f"{settings.namespace}-2")
    async with working(EmotionService, elsewhere), Client(settings=elsewhere) as other:
        assert keyed not in (0, fnv1a("482913"), await hash_of(other, "s"))


async def test_the_event_loop_runs_while_a_text_is_scored(settings, client, monkeypatch):
    loop, score = asyncio.get_running_loop(), Scorer.read

    def score_once_the_loop_has_run(scorer, *turn):
        ran = threading.Event()
        loop.call_soon_threadsafe(ran.set)
        assert ran.wait(5)
        return score(scorer, *turn)

    monkeypatch.setattr(Scorer, "read", score_once_the_loop_has_run)
    async with working(EmotionService, settings):
        assert (await client.score_turn("s", "I am so happy!")).dominant == "pleasant"
