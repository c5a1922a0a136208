"""`POST /v1/conversations`: only what is new is added, however the list has changed."""

import json
import random
import time

import pytest

from tests.support import transcripts as t
from tests.support.running import eventually, gateway, working
from tests.support.sent import Recording, committed, waiting_events
from tests.support.skill_files import EXAMPLES
from turnstream import Client
from turnstream.contract.errors import Unavailable
from turnstream.contract.intent import IntentRequest
from turnstream.contract.log import Stream
from turnstream.intent.worker import IntentService


async def send(client, *texts, **more):
    return await client.publish_conversation("s", t.chat(*texts), **more)


async def texts_sent(client):
    return [event["text"] for event in await waiting_events(client, "s")]


@pytest.fixture
async def worker(settings):
    async with working(Recording, settings):
        yield


@pytest.mark.parametrize(
    ("lists", "added"),
    [
        (["yes ok", "yes ok", "yes ok yes ok", "yes ok"], "yes ok yes ok"),
        (["a A yes ok", "yes ok yes ok", "yes ok b B"], "a A yes ok yes ok b B"),
        (["a A b B", "edited A b B c C"], "a A b B c C"),
        (["a A b B", "a A b edited", "a A b edited c C"], "a A b B c C"),
        (["a A b B", "a A other O"], "a A b B other O"),
        (["a A b B c C", "a summary c C b B"], "a A b B c C b B"),
        (["帮我写周报 好", "我要转人工 好", "我要转人工 好"], "帮我写周报 好 我要转人工 好"),
        (["a", "a A", "a A b", "a A b B"], "a A b B"),
    ],
    ids=["repeats", "window", "edit", "new reply", "branch", "pinned", "one turn", "mid-turn"],
)
async def test_nothing_counts_twice_and_nothing_new_is_lost(client, lists, added):
    counts = [await send(client, *texts.split()) for texts in lists]
    assert await texts_sent(client) == added.split()
    assert sum(counts) == len(added.split())


async def test_a_retry_after_only_the_intent_got_through_asks_for_no_second_one(
    client, settings, monkeypatch
):
    publish = client.publish

    async def only_intents(event):
        if not isinstance(event, IntentRequest):
            raise Unavailable("Redis went down")
        await publish(event)

    async def routed():
        return [r["turn"] for r in (await client.records("s")).records]

    async with working(IntentService, settings):
        with monkeypatch.context() as patched, pytest.raises(Unavailable):
            patched.setattr(client, "publish", only_intents)
            await send(client, "fix this bug", "Fixed.")
        await eventually(lambda: client.sessions(1))
        await send(client, "fix this bug", "Fixed.")
        await client.intent("write a test", session_id="s", turn="last")
    assert await routed() == [1, "last"]
    assert [event["turn"] for event in await waiting_events(client, "s")] == [1, 1]


@pytest.mark.parametrize("seed", range(5))
async def test_a_sliding_window_gives_the_whole_conversation_once(client, seed):
    choose, texts = random.Random(seed), []
    for turn in range(12):
        texts += [choose.choice(["yes", "no", "好"]), f"reply {turn}"]
        window = t.chat(*texts)[-choose.randint(3, 9) :]
        for _ in range(choose.randint(1, 2)):
            await client.publish_conversation("s", window)
    assert await texts_sent(client) == texts


async def test_calls_count_once_when_a_turn_is_sent_as_it_grows(client, worker):
    messages = [
        *t.chat("refund"),
        *t.chat_call("a", "find", "Error"),
        *t.chat_call("b", "find", "7"),
    ]
    messages.append({"role": "assistant", "content": "Done."})
    for length in range(len(messages) + 1):
        await client.publish_conversation("s", messages[:length])
    records = await committed(client, "s")
    tools = [each["tools"]["find"] for each in records if each.get("tools")]
    assert tools == [{"calls": 1, "errors": 1}, {"calls": 1}]
    assert [each["length"] for each in records if each["length"]] == [6, 5]
    assert {each["turn"] for each in records} == {1}


async def test_messages_that_prompts_brought_get_their_replies_and_no_second_count(client, worker):
    for turn, text in (("p", "one"), ("q", "two")):
        await client.publish_turn("s", text, role="user", turn=turn)
    assert await send(client, "one", "One.", "two", "Two.") == 2
    await client.publish_turn("s", "three", role="user", turn="r")
    assert await send(client, "one", "One.", "two", "Two.", "three, with context", "3") == 1
    records = sorted(await committed(client, "s"), key=lambda each: each["occurred"])
    assert sorted((each["turn"], each["role"]) for each in records) == [
        (turn, role) for turn in "pqr" for role in ("assistant", "user")
    ]
    assert await waiting_events(client, "s", "intents") == []


async def test_a_list_resent_after_event_ids_are_forgotten_adds_nothing(client, worker):
    await send(client, "482913", "Thanks.")
    assert "482913" not in json.dumps(await committed(client, "s"))
    keys = client.log.store.partition_for("s")
    await client.log.store.call("DEL", keys.seen(Stream("session", "s")))
    assert await send(client, "482913", "Thanks.") == 0


async def test_what_was_erased_stays_erased_and_the_conversation_goes_on(client, worker):
    await send(client, "a", "A", "b", "B")
    await committed(client, "s")
    await client.erase("s")
    assert await send(client, "a", "A", "b", "B") == 0
    for expected in (2, 0):
        assert await send(client, "a", "A", "b", "B", "more", "More") == expected
    assert [each["length"] for each in await committed(client, "s")] == [4, 4]


async def test_requests_get_an_intent_and_only_old_turns_are_history(client):
    old = int(time.time() * 1000) - 3 * 86_400_000
    await send(client, "a", "A", occurred=old, user_id="u", tags=("v2",))
    await send(client, "a", "A", "b", "B")
    turns, intents = [await waiting_events(client, "s", inbox) for inbox in ("turns", "intents")]
    assert [each["past"] for each in turns] == [True, True, False, False]
    assert [(each["text"], each["turn"], each["past"]) for each in intents] == [
        ("a", 1, True),
        ("b", 2, True),
    ]
    assert (turns[1]["occurred"], turns[1]["user_id"], turns[1]["tags"]) == (old, "u", ["v2"])
    assert await waiting_events(client, "s", "queries") == []


async def test_with_a_catalogue_a_call_of_one_of_its_items_is_a_use(client):
    await client.sync_catalog(EXAMPLES, catalog="c")
    calls = [*t.chat_call("a", "slow-query", "Error"), *t.chat_call("b", "clock", "noon")]
    await client.publish_conversation("s", [*t.chat("why so slow"), *calls], catalog="c")
    (use,) = await waiting_events(client, "s", "queries")
    assert (use["name"], use["query"], use["ok"]) == ("slow-query", "why so slow", False)


async def test_the_route_answers_with_the_number_of_new_turns_or_names_the_fault(settings):
    class Message:
        def model_dump(self):
            return {"role": "assistant", "content": "Hello."}

    async with gateway(settings) as http, Client(str(http.base_url), settings=settings) as remote:
        response = await http.post(
            "/v1/conversations", json={"session_id": "s", "messages": t.chat("hi")}
        )
        assert (response.status_code, response.json()) == (202, {"turns": 1})
        assert await remote.publish_conversation("s", [*t.chat("hi"), Message()]) == 1
        for messages, cause in (
            ([{"content": "x"}], "`messages[0]`"),
            (t.chat(*"x" * 10_001), "10"),
        ):
            response = await http.post(
                "/v1/conversations", json={"session_id": "s", "messages": messages}
            )
            assert response.status_code == 400
            assert cause in response.json()["error"]["message"]
