"""The relay, from a real feed to real HTTP servers."""

import asyncio
import json
from dataclasses import replace
from email.utils import formatdate
from time import time

import pytest
import standardwebhooks
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest

from tests.support.receiver import HANG, SECRET, Receiver, relaying
from tests.support.redis_server import free_port
from tests.support.running import eventually, working
from turnstream.contract.emotion import Scores, TurnScored
from turnstream.contract.errors import InvalidInput
from turnstream.emotion.fold import spec
from turnstream.log.service import Outcome, Service
from turnstream.relay import delivery, sender
from turnstream.relay.status import read_receivers
from turnstream.settings import load_settings
from turnstream.settings.relay import Webhook

TRACE, SPAN = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"


class Scoring(Service):
    """Commits real records with no model: the relay does not care how they were judged."""

    def __init__(self, settings, log):
        self.spec = spec(settings)

    async def handle(self, event, state, moment):
        scored = TurnScored(
            role=event.role,
            scores=Scores(angry=0.25),
            dominant="angry",
            language="zh",
            length=len(event.text),
            text_hash=123456789,
            model="builtin",
            profile="builtin",
            signal="wants_human" if event.text == "转人工" else None,
        )
        return Outcome([scored])


@pytest.fixture(autouse=True)
async def worker(settings, monkeypatch):
    monkeypatch.setattr(sender, "FIRST_PAUSE_SECONDS", 0.01)
    monkeypatch.setattr(sender, "LONGEST_PAUSE_SECONDS", 0.1)
    monkeypatch.setattr(delivery, "CHECK_SECONDS", 0.1)
    async with working(Scoring, settings):
        yield


@pytest.fixture
def receiver():
    with Receiver() as receiver:
        yield receiver


async def say(client, *event_ids, session="s"):
    for event_id in event_ids:
        await client.score_turn(session, "hello", event_id=event_id)


def ids(requests):
    return [request.data["event_id"] for request in requests]


async def caught_up(client, settings):
    receivers = await read_receivers(client.log, settings)
    return receivers and not any(each.behind_seconds for each in receivers)


async def test_webhooks_are_signed_chosen_by_type_and_hold_nothing_of_the_text(client, settings):
    await say(client, "before the relay started")
    with Receiver() as turns, Receiver() as trouble:
        async with relaying(settings, turns.webhook("turn_scored"), trouble.webhook("trouble")):
            for turn in (2, 3):
                await client.score_turn("s", "转人工", role="user", turn=turn, user_id="ann")
            await eventually(lambda: len(turns.taken) == 3 and caught_up(client, settings))
    (troubled,) = trouble.requests
    everything = [*turns.requests, troubled]
    bodies = [standardwebhooks.Webhook(SECRET).verify(r.body, r.headers) for r in everything]
    assert [body["type"] for body in bodies] == [*["turn_scored"] * 3, "session_troubled"]
    assert len({request.headers["webhook-id"] for request in everything}) == 4
    expected = {"session_id": "s", "user_id": "ann", "turn": 2}
    assert expected.items() <= troubled.data.items()
    assert "wants_human" in troubled.data["reasons"]
    assert not any(word in str(bodies) for word in ("转人工", "text_hash", "123456789"))


@pytest.mark.parametrize("as_date", [False, True])
async def test_a_retry_keeps_its_id_and_order_and_obeys_retry_after(client, settings, as_date):
    def answer(request):
        wait = formatdate(time() + 1.6, usegmt=True) if as_date else "0.6"
        elsewhere = (307, {"Location": f"{other.url}/"}, b"")
        steps = [503, elsewhere, (429, {"Retry-After": wait}, b"")]
        return steps[len(flaky.requests)] if len(flaky.requests) < 3 else 200

    await say(client, "a", "b")
    with Receiver(answer) as flaky, Receiver() as other:
        async with relaying(settings, flaky.webhook()):
            await eventually(lambda: len(flaky.taken) == 2)
    assert ids(flaky.requests) == ["a", "a", "a", "a", "b"]
    assert len({request.headers["webhook-id"] for request in flaky.requests[:4]}) == 1
    assert flaky.requests[3].time - flaky.requests[2].time >= 0.5
    assert other.requests == []


async def test_a_dead_receiver_delays_no_other_and_shows_in_status(client, settings, receiver):
    dead = Webhook(f"http://me:hunter2@127.0.0.1:{free_port()}/hidden", SECRET, ("*",), "dead")
    with Receiver(lambda request: HANG) as hung:
        webhooks = (dead, hung.webhook(name="hung"), receiver.webhook(name="fine"))
        async with relaying(settings, *webhooks, webhook_timeout=300):
            await asyncio.gather(*(say(client, "e", session=f"s{n}") for n in range(20)))
            await eventually(lambda: len(receiver.taken) == 20)

            async def reported():
                shown = {each.name: each for each in await read_receivers(client.log, settings)}
                return shown["dead"].problem and not shown["fine"].behind_seconds and shown

            shown = await eventually(reported)
            status = str(await client.status())
    assert "cannot be reached" in shown["dead"].problem
    assert shown["dead"].behind_seconds > 0 and shown["hung"].behind_seconds > 0
    assert not any(secret in status for secret in ("hunter2", "hidden", SECRET))
    (alone,) = await read_receivers(client.log, replace(settings, webhooks=(dead,)))
    assert "turnstream worker relay" in alone.problem and alone.behind_seconds > 0


async def test_what_one_replica_had_in_flight_is_delivered_by_the_next(client, settings):
    await say(client, "a", "b", "c")
    with Receiver(lambda request: HANG) as receiver:
        async with relaying(settings, receiver.webhook()):
            await eventually(lambda: receiver.requests)
        receiver.answer = lambda request: 200
        async with relaying(settings, receiver.webhook()), relaying(settings, receiver.webhook()):
            await asyncio.gather(*(say(client, f"e{n}", session=f"s{n}") for n in range(12)))
            await eventually(lambda: caught_up(client, settings))
    firsts = list(dict.fromkeys(ids(receiver.taken)))
    assert len(firsts) == 15 and [each for each in firsts if len(each) == 1] == ["a", "b", "c"]
    assert receiver.requests[0].headers["webhook-id"] in str(receiver.taken)


async def test_a_refused_record_holds_up_no_other_and_is_tried_again(client, settings):
    await say(client, "refused", "next")
    with Receiver(lambda request: 422 if ids([request]) == ["refused"] else 200) as receiver:
        async with relaying(settings, receiver.webhook()):
            await eventually(lambda: ids(receiver.taken) == ["next"])
            receiver.answer = lambda request: 200
            await eventually(lambda: ids(receiver.taken) == ["next", "refused"])


async def test_what_is_erased_while_a_receiver_is_down_never_reaches_it(client, settings):
    await say(client, "erased", "erased too")
    with Receiver(lambda request: 503) as receiver:
        async with relaying(settings, receiver.webhook()):
            await eventually(lambda: receiver.requests)
            await client.erase("s")
            await say(client, "kept")
            await eventually(lambda: "kept" in ids(receiver.requests))
            receiver.answer = lambda request: 200
            await eventually(lambda: caught_up(client, settings))
    assert ids(receiver.taken) == ["kept"]


async def test_delivery_goes_on_after_redis_loses_the_feed(client, settings, receiver):
    async with relaying(settings, receiver.webhook()):
        await say(client, "a")
        await eventually(lambda: caught_up(client, settings))
        await client.log.store.call("DEL", client.log.store.partition_for("s").feed)
        await say(client, "b")
        await eventually(lambda: ids(receiver.taken) == ["a", "b"])


def events_in(requests):
    for request in requests:
        (logs,) = ExportLogsServiceRequest.FromString(request.body).resource_logs
        for event in logs.scope_logs[0].log_records:
            values = {
                a.key: getattr(a.value, a.value.WhichOneof("value")) for a in event.attributes
            }
            yield event, values


async def test_judgements_reach_otlp_under_the_hosts_span(client, settings, monkeypatch):
    parent = f"00-{TRACE}-{SPAN}-01"
    await client.score_turn(
        "s", "转人工", role="user", traceparent=parent, occurred=1_700_000_000_000
    )
    await say(client, "with no parent")
    with Receiver(lambda request: 200 if collector.requests else 401) as collector:
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.url)
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_HEADERS", "x-api-key=sesame")
        async with relaying(settings):
            await eventually(lambda: caught_up(client, settings))
    assert {(r.path, r.headers["x-api-key"]) for r in collector.requests} == {
        ("/v1/logs", "sesame")
    }
    events = list(events_in(collector.taken))
    judged = [
        (
            values["gen_ai.evaluation.name"],
            values["gen_ai.evaluation.score.label"],
            event.span_id.hex(),
        )
        for event, values in events
    ]
    assert judged == [
        ("user_emotion", "angry", SPAN),
        ("signal", "wants_human", SPAN),
        ("trouble", "troubled", SPAN),
        ("emotion", "angry", ""),
    ]
    event, values = events[0]
    assert (event.event_name, event.trace_id.hex()) == ("gen_ai.evaluation.result", TRACE)
    assert event.time_unix_nano == 1_700_000_000 * 10**9
    assert (values["gen_ai.evaluation.score.value"], values["gen_ai.conversation.id"]) == (
        0.25,
        "s",
    )
    assert "转人工".encode() not in b"".join(request.body for request in collector.requests)


async def test_otlp_by_grpc_is_named_as_unsupported(client, settings, receiver, monkeypatch):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", receiver.url)
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc")
    await say(client, "a")

    async def named():
        return "must be http/protobuf" in str(await read_receivers(client.log, settings))

    async with relaying(settings):
        await eventually(named)


async def test_a_wrong_webhook_is_named_without_its_secrets(settings):
    url = "https://receiver.invalid/hunter2"
    for webhook, cause in [
        ({"url": "receiver.invalid/hunter2", "secret": SECRET}, "`url` must be"),
        ({"url": url, "secret": "hunter2！"}, "`secret` must be base64"),
        ({"url": url}, "secret"),
        ({"url": url, "secret": SECRET, "events": []}, "events"),
    ]:
        with pytest.raises(InvalidInput, match=cause) as raised:
            load_settings(webhooks=json.dumps([webhook]))
        assert "hunter2" not in str(raised.value)
    (misspelt,) = load_settings(
        webhooks=[{"url": url, "secret": SECRET, "on": ["troubel"]}]
    ).webhooks
    assert "hunter2" not in repr(misspelt) and SECRET not in repr(misspelt)
    with pytest.raises(InvalidInput, match="did you mean `trouble`"):
        async with relaying(settings, misspelt):
            pass
