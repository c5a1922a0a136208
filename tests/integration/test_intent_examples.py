from itertools import product
from threading import Event

import pytest
from msgspec.structs import replace

from tests.support.intents import SHOP_EXAMPLES
from turnstream.contract.errors import InvalidInput
from turnstream.contract.intent import Intent
from turnstream.intent.correcting.corrections import Corrections
from turnstream.intent.deciding.classifier import Classifier
from turnstream.intent.evaluating.conversations import Labelled, read_conversations
from turnstream.intent.evaluating.evaluation import cases_of, evaluation_of
from turnstream.intent.local import Rulebook
from turnstream.intent.matching import examples as fitting
from turnstream.intent.matching.examples import Examples, Unwanted, Vectors
from turnstream.models.encoder import load_encoder
from turnstream.settings import Settings


@pytest.fixture(scope="module")
def vectors():
    return Vectors(load_encoder(Settings().model_dir))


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
