from itertools import product
from threading import Event

import pytest
from msgspec.structs import replace

from tests.support.intents import SHOP_EXAMPLES
from tests.support.running import eventually, working
from turnstream.contract.errors import InvalidInput
from turnstream.contract.intent import Intent, IntentRequest
from turnstream.corrections.held import Corrections
from turnstream.intent.deciding.classifier import Classifier
from turnstream.intent.evaluate import Labelled, cases_of, evaluation_of, read_conversations, replay
from turnstream.intent.file import default_intents, with_defaults
from turnstream.intent.local import Rulebook
from turnstream.intent.matching import examples as fitting
from turnstream.intent.matching.examples import Examples, Unwanted, Vectors
from turnstream.intent.worker import IntentService
from turnstream.models.encoder import load_encoder
from turnstream.settings import Settings


@pytest.fixture(scope="module")
def vectors():
    return Vectors(load_encoder(Settings().model_dir))


def classifier_of(intents, vectors):
    return Classifier(Rulebook(intents, ""), Examples(intents, vectors), vectors, Corrections())


@pytest.fixture(scope="module")
def defaults(vectors):
    return classifier_of(default_intents(), vectors)


def last_intent(classifier, *texts):
    cases = cases_of([Labelled(text, None) for text in texts], classifier)
    *_, (_, answer, _) = replay(cases, classifier.book, Settings().intent_threshold)
    return answer.intent


@pytest.mark.parametrize(
    ("text", "intent"),
    [
        ("my card was swallowed by the cash machine", None),
        ("where would my luggage be", None),
        ("把卧室的灯关掉", None),
        ("帮我订去南京的火车票", None),
        ("Please don't email him.", None),
        ("I don't want to miss the meeting", "calendar"),
        ("how tall is the Eiffel Tower", "search"),
        ("rename these files by date", "files"),
        ("click the login button", "browser"),
        ("放一首周杰伦的歌", "media"),
    ],
)
def test_the_defaults_answer_what_they_cover_and_no_more(defaults, text, intent):
    assert last_intent(defaults, text) == intent


@pytest.mark.parametrize(
    ("text", "intent"),
    [
        ("the video doesn't autoplay", "coding"),
        ("when I click save nothing happens", "coding"),
        ("put that helper in its own file", "coding"),
        ("视频封面没显示", "coding"),
        ("now email it to Sam", "mail"),
        ("play some jazz", "media"),
        ("明天下午三点提醒我开会", "calendar"),
    ],
)
def test_in_talk_about_code_only_a_real_request_changes_the_topic(defaults, text, intent):
    assert last_intent(defaults, "fix the failing unit test", text) == intent


def test_what_the_defaults_are_unlike_does_not_hold_back_an_intent_of_ones_own(vectors):
    lamps = Intent(examples=("lights off in the hall", "put the lamp on", "把灯关了"))
    mine = classifier_of(with_defaults({"lamps": lamps, "pay": Intent(keywords=("tab",))}), vectors)
    assert last_intent(mine, "turn off the kitchen lights") == "lamps"
    assert last_intent(mine, "fix the failing unit test", "the tab title is wrong") == "pay"


def best(examples, text):
    confidences = examples.confidences(text)
    name = max(confidences, key=confidences.get)
    return name if confidences[name] >= Settings().intent_threshold else None


@pytest.mark.parametrize("shard", [2500, 100])
def test_three_examples_are_not_swamped_by_three_hundred(vectors, monkeypatch, shard):
    monkeypatch.setattr(fitting, "_SHARD", shard)
    asks = ["where is", "I want to track", "I can't find", "please send", "when do I get"]
    things = ["order", "box", "shoes", "books", "phone", "gift", "lamp", "coat", "desk", "bag"]
    ends = ["", "today", "now", "from last week", "please", "that I paid for"]
    many = tuple(f"{ask} my {thing} {end}" for ask, thing, end in product(asks, things, ends))
    intents = {**SHOP_EXAMPLES, "delivery": replace(SHOP_EXAMPLES["delivery"], examples=many)}
    examples = Examples(intents, vectors)
    assert best(examples, "I want the money for my shoes back") == "refund"
    assert best(examples, "I can't remember my password") == "login"
    assert best(examples, "where is my jacket") == "delivery"


def test_a_lone_intent_does_not_claim_everything(vectors):
    examples = Examples({"login": SHOP_EXAMPLES["login"], "other": Intent()}, vectors)
    assert best(examples, "my password is not working") == "login"
    assert best(examples, "今天天气怎么样") is None


def test_a_fit_that_is_no_longer_wanted_stops(vectors):
    unwanted = Event()
    unwanted.set()
    with pytest.raises(Unwanted):
        Examples(SHOP_EXAMPLES, vectors, unwanted)


def test_an_evaluation_splits_by_engine_and_suggests_a_better_threshold(vectors):
    book, examples = Rulebook(SHOP_EXAMPLES, ""), Examples(SHOP_EXAMPLES, vectors)
    rows = [
        Labelled("forget my refund and send it", "delivery"),
        Labelled("I forgot my password", "login"),
        Labelled("who painted the Mona Lisa", None),
    ]
    classifier = Classifier(book, examples, vectors, Corrections())
    result = evaluation_of([cases_of([row], classifier) for row in rows], book, 0.0)
    engines = {name: (tally.requests, tally.accuracy) for name, tally in result.engines.items()}
    assert engines == {"rules": (1, 0), "examples": (2, 0.5)}
    assert (result.confusions[0].expected, result.confusions[0].answered) == ("delivery", "refund")
    assert (result.accuracy, result.accuracy_at_suggested) == (0.3333, 0.6667)
    assert result.suggested_threshold > 0 and result.also_examples == 1


def test_a_label_that_is_no_intent_is_named(tmp_path):
    file = tmp_path / "labelled.jsonl"
    file.write_text('{"text": "hi", "intent": "Refunds"}\n')
    with pytest.raises(InvalidInput, match="did you mean 'refund'"):
        read_conversations(file, SHOP_EXAMPLES)


async def test_history_that_is_queued_before_a_worker_starts_waits_for_the_examples(
    client, settings
):
    await client.sync_intents(SHOP_EXAMPLES)
    await client.publish(IntentRequest(text="I lost my password", session_id="old", past=True))
    async with working(IntentService, settings):
        session = await eventually(lambda: client.session("old"))
    assert session.intent.counts == {"login": 1}
