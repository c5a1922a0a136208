"""A conversation's topic, with the default rules alone."""

import pytest

from turnstream.contract.intent import RecentIntent
from turnstream.intent.deciding.choice import Evidence, decide
from turnstream.intent.deciding.context import earlier_intents, topic_of
from turnstream.intent.evaluate import Case, Labelled, replay
from turnstream.intent.file import default_intents
from turnstream.intent.local import Rulebook

BOOK = Rulebook(default_intents(), "")
MINUTE = 60_000


def last_answer(*texts):
    cases = [Case(Labelled(text, None), Evidence(BOOK.read_now(text))) for text in texts]
    *_, (_, answer, _) = replay(cases, BOOK, 0.5)
    return answer.intent, answer.follow_up


@pytest.mark.parametrize(
    "text", ["改成四点", "try again", "換成五點", "make it later", "那小李呢？"]
)
def test_a_follow_up_keeps_the_intent_and_says_so(text):
    assert last_answer("book a meeting", text) == ("calendar", True)


@pytest.mark.parametrize(
    ("text", "intent"),
    [
        ("now email it to Sam", "mail"),
        ("谢谢", "small_talk"),
        ("Thanks, that will be all", "small_talk"),
        ("order me a large pepperoni pizza", None),
        ("给我叫一辆出租车去机场", None),
        ("no need for the meeting", None),
        ("cancel the meeting", "calendar"),
    ],
)
def test_a_new_topic_a_thank_you_and_a_refusal_are_no_follow_ups(text, intent):
    assert last_answer("book a meeting", text) == (intent, False)


def test_thanks_leave_the_topic_as_it_was():
    assert last_answer("book a meeting", "thanks", "try again") == ("calendar", True)


def test_the_topic_fades_with_turns_that_have_no_intent():
    assert last_answer("book a meeting", *["order me a pizza"] * 4, "try again") == (None, False)
    assert last_answer("book a meeting", *["try again"] * 4) == ("calendar", True)


@pytest.mark.parametrize(("minutes", "intent"), [(10, "calendar"), (90, None), (10_000, None)])
def test_the_topic_fades_with_time(minutes, intent):
    topic = topic_of([RecentIntent("calendar", 0.8, "rules", 0)], minutes * MINUTE, BOOK.intents)
    assert decide(Evidence(BOOK.read_now("try again")), 0.5, topic).intent == intent


def test_the_llm_hears_of_the_last_three_topics():
    recent = [RecentIntent(name, 1, "rules", 0) for name in ("a", "b", "c", None, "d", "b")]
    thanks = RecentIntent("chat", 1, "rules", 0, aside=True)
    assert earlier_intents([*recent, thanks]) == ["c", "d", "b"]
