from dataclasses import replace

import pytest
from prometheus_client import REGISTRY

from tests.support.model_hub import labels_of, word_classifier
from tests.support.running import working
from turnstream.contract.emotion import TurnScored, TurnStopped
from turnstream.emotion.models.builtin import BUILTIN_PROFILE
from turnstream.emotion.scoring.profiles import load_profile
from turnstream.emotion.worker import EmotionService


@pytest.mark.parametrize("other_model", [False, True])
async def test_a_turn_gets_its_signal_or_apology_whichever_model_scores(
    settings, client, tmp_path, other_model
):
    def counted():
        return REGISTRY.get_sample_value("turnstream_signals_total", {"signal": "wants_human"})

    if other_model:
        folder = word_classifier(tmp_path / "mine", labels_of(load_profile(BUILTIN_PROFILE)))
        settings = replace(settings, emotion_model=str(folder))
    before, sorry = counted(), "I'm sorry, I edited the wrong file."
    async with working(EmotionService, settings):
        asked = await client.score_turn("s", "I want to talk to a human", role="user")
        plain = await client.score_turn("s", "deploy to staging", role="user")
        reply = await client.score_turn("s", sorry)
        user_sorry = await client.score_turn("s", sorry, role="user")
        echoed = await client.score_turn("s", "转人工")
    assert (asked.model != "builtin") == other_model
    assert (asked.signal, asked.scores.pleasant) == ("wants_human", 0)
    assert (plain.signal, echoed.signal) == (None, None)
    assert (reply.apology, user_sorry.apology, echoed.apology) == (True, False, False)
    assert counted() == before + 1


async def test_only_the_first_of_a_whole_conversations_turns_cannot_complain(settings, client):
    async def signal(session_id, text="The build is still broken.", **fields):
        turn = TurnStopped(session_id=session_id, text=text, role="user", **fields)
        return (await client.request(turn)).record_as(TurnScored).signal

    async with working(EmotionService, settings):
        assert [await signal("whole", in_order=True) for _ in range(2)] == [None, "complaint"]
        assert await signal("lone") == "complaint"
        assert await signal("desk", "I want to talk to a human", in_order=True) == "wants_human"
