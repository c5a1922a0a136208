"""The relay, from a real feed to real HTTP servers."""

import asyncio
import gc
import gzip
import json
from dataclasses import replace
from email.utils import formatdate
from time import time

import pytest
import standardwebhooks
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as traces

from tests.support.receiver import HANG, SECRET, Receiver, relaying
from tests.support.redis_server import RedisServer, free_port
from tests.support.running import eventually, working
from turnstream import Client
from turnstream.contract.emotion import Scores, TurnScored, TurnStopped
from turnstream.contract.errors import InvalidInput
from turnstream.contract.ratings import Rate, Rated
from turnstream.emotion.fold import spec
from turnstream.log.service import Outcome, Service
from turnstream.relay import delivery, sender
from turnstream.settings import load_settings
from turnstream.settings.relay import Webhook

TRACE, SPAN = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"


class Scoring(Service):
    """Commits real records with no model: the relay does not care how they were judged."""

    def __init__(self, settings, log):
        self.spec = spec(settings)

    async def handle(self, event, state, moment):
        if isinstance(event, Rate):
            return Outcome([Rated(rating=event.rating, by=event.by)])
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


async def receivers_of(settings):
    async with Client(settings=settings) as client:
        return (await client.status()).receivers


async def caught_up(client, settings):
    receivers = await receivers_of(settings)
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
                shown = {each.name: each for each in await receivers_of(settings)}
                return shown["dead"].problem and not shown["fine"].behind_seconds and shown

            shown = await eventually(reported)
            status = str(await client.status())
    assert "cannot be reached" in shown["dead"].problem
    assert shown["dead"].behind_seconds > 0 and shown["hung"].behind_seconds > 0
    assert not any(secret in status for secret in ("hunter2", "hidden", SECRET))
    (alone,) = await receivers_of(replace(settings, webhooks=(dead,)))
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


async def test_a_webhook_that_answers_410_is_left_alone_until_a_restart(client, settings):
    await say(client, "a")
    with Receiver(lambda request: 410) as gone, Receiver() as other:
        async with relaying(settings, gone.webhook(), other.webhook()):
            await eventually(lambda: told(client, settings, "HTTP 410"))
            await asyncio.gather(*(say(client, f"e{n}", session=f"s{n}") for n in range(8)))
            await eventually(lambda: len(other.taken) == 9)
            await asyncio.sleep(0.4)
        assert len(gone.requests) == 1
        gone.answer = lambda request: 200
        async with relaying(settings, gone.webhook()):
            await eventually(lambda: len(gone.taken) == 9)


async def test_history_fires_no_webhook_and_a_rating_does(client, settings, receiver):
    old = TurnStopped(session_id="old", text="转人工", role="user", past=True)
    await client.request(old)
    await client.request(Rate(session_id="s", rating="good"))
    async with relaying(settings, receiver.webhook()):
        await eventually(lambda: caught_up(client, settings))
    assert (await client.session("old")).trouble.score > 0.5
    assert [(r.data["type"], r.data["rating"]) for r in receiver.requests] == [("rated", "good")]


async def test_the_relay_leaves_no_error_unread_when_redis_refuses_it(settings, tmp_path, caplog):
    with RedisServer(tmp_path) as server, Receiver() as receiver:

        def readers():
            return [each for each in server.redis.client_list() if each["cmd"] == "xreadgroup"]

        async with relaying(replace(settings, redis_url=server.url), receiver.webhook()):
            await eventually(lambda: len(readers()) == settings.partitions)
            server.redis.execute_command("ACL", "SETUSER", "default", "-xreadgroup")
            for reader in readers():
                server.redis.client_unblock(reader["id"], error=True)
            await asyncio.sleep(0.3)
    gc.collect()
    assert [each.message for each in caplog.records if each.levelname == "ERROR"] == []


async def told(client, settings, words):
    return words in str(await receivers_of(settings))


def values_of(item):
    return {a.key: getattr(a.value, a.value.WhichOneof("value")) for a in item.attributes}


def spans_in(requests, unpack=bytes):
    return [
        span
        for request in requests
        if request.path == "/v1/traces"
        for batch in traces.ExportTraceServiceRequest.FromString(
            unpack(request.body)
        ).resource_spans
        for span in batch.scope_spans[0].spans
    ]


def events_in(requests):
    for request in (request for request in requests if request.path == "/v1/logs"):
        (logs,) = ExportLogsServiceRequest.FromString(request.body).resource_logs
        for event in logs.scope_logs[0].log_records:
            yield event, values_of(event)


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
        ("/v1/logs", "sesame"),
        ("/v1/traces", "sesame"),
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
    spans = spans_in(collector.taken)
    assert [(span.name, span.parent_span_id.hex()) for span in spans] == [
        (f"turnstream.{name}", parent) for name, _, parent in judged
    ]
    assert [span.trace_id.hex() == TRACE for span in spans] == [True, True, True, False]
    assert len({span.span_id for span in spans}) == 4
    known = {"openinference.span.kind": "EVALUATOR", "session.id": "s", "output.value": "angry"}
    assert known.items() <= values_of(spans[0]).items()


PARTLY = traces.ExportTraceServiceResponse(partial_success={"rejected_spans": 1})


@pytest.mark.parametrize(
    ("answer", "problem", "tries"),
    [
        (400, "HTTP 400, so that batch is dropped", 1),
        (405, "set OTEL_TRACES_EXPORTER=none", 1),
        ((200, {}, PARTLY.SerializeToString()), "rejected 1 of", 1),
        (
            (
                200,
                {"Content-Type": "application/json"},
                b'{"partialSuccess":{"rejectedSpans":"1"}}',
            ),
            "rejected 1 of",
            1,
        ),
        ((307, {"Location": "/elsewhere"}, b""), "a redirect", 2),
        (503, "HTTP 503", 2),
    ],
)
async def test_otlp_names_what_it_did_not_deliver_and_retries_only_what_can_pass(
    client, settings, monkeypatch, answer, problem, tries
):
    def sent():
        spans = spans_in(collector.requests, gzip.decompress)
        return [values_of(span)["turnstream.event_id"] for span in spans]

    await say(client, "first")
    with Receiver(lambda request: answer if request.path == "/v1/traces" else 200) as collector:
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.url)
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_TRACES_COMPRESSION", "gzip")
        async with relaying(settings):
            await eventually(lambda: told(client, settings, problem))
            await eventually(lambda: list(events_in(collector.taken)))
            collector.answer = lambda request: 200
            await say(client, "second")
            await eventually(lambda: caught_up(client, settings))
    assert min(sent().count("first"), 2) == tries and sent()[-1] == "second"
    assert {request.path for request in collector.requests} == {"/v1/logs", "/v1/traces"}


async def test_otlp_by_grpc_is_named_as_unsupported(client, settings, receiver, monkeypatch):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", receiver.url)
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc")
    await say(client, "a")

    async with relaying(settings):
        await eventually(lambda: told(client, settings, "must be http/protobuf"))


async def test_a_wrong_webhook_is_named_without_its_secrets(settings):
    url = "https://receiver.invalid/hunter2"
    for webhook, cause in [
        ({"url": "receiver.invalid/hunter2", "secret": SECRET}, "`url` must be"),
        ({"url": url, "secret": "hunter2！"}, "`secret` must be base64"),
        ({"url": url, "secret": "hunter22"}, "at least 24 random bytes"),
        ({"url": url, "secret": "whsec_PUT+YOUR+OWN+SECRET+HERE"}, "bytes of your own"),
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
