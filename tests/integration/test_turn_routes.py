from dataclasses import replace
from urllib.parse import quote

import pytest

from tests.support.running import eventually, gateway, working
from turnstream.contract.errors import InvalidInput
from turnstream.emotion.worker import EmotionService
from turnstream.gateway.server import bind

TURN = {"session_id": "s", "text": "I am so sad."}


@pytest.fixture
async def http(settings):
    async with gateway(settings) as http:
        yield http


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ({"text": "secret"}, 400, "session_id"),
        ({**TURN, "session_id": ""}, 400, "session_id"),
        ({**TURN, "session_id": "中" * 257}, 400, "256"),
        ({**TURN, "text": 5}, 400, "text"),
        ({**TURN, "role": "secret"}, 400, "role"),
        ({**TURN, "v": 2}, 400, "newer"),
        ({**TURN, "text": "中" * 349_526}, 413, "1 MiB"),
        (b'{"session_id": "s", "text": "secret', 400, "JSON"),
        (b'{"session_id": "s", "text": "\\ud83d secret"}', 400, "surrogate"),
        ('{"session_id": "s", "text": "你好"}'.encode("gbk"), 400, "UTF-8"),
        (b"[]", 400, "object"),
        (b"", 400, "session_id"),
        (b" " * 8_000_000, 413, "7 MiB"),
    ],
    ids=lambda value: str(value)[:30],
)
async def test_a_bad_turn_is_refused_by_its_cause_and_never_quoted(http, body, status, cause):
    sent = {"content": body} if isinstance(body, bytes) else {"json": body}
    reply = await http.post("/v1/turns", **sent)
    assert (reply.status_code, set(reply.json()["error"])) == (status, {"code", "message"})
    assert cause in reply.json()["error"]["message"] and "secret" not in reply.text


@pytest.mark.parametrize(
    ("method", "path", "status"),
    [
        ("GET", "/v1/nothing", 404),
        ("GET", "/v1/turns", 405),
        ("GET", "/v1/sessions/nobody", 404),
        ("GET", "/v1/sessions/%FF", 400),
        ("GET", "/v1/sessions/" + "x" * 257, 400),
        ("GET", "/v1/sessions/s/records?limit=0", 400),
        ("GET", "/v1/sessions?limit=many", 400),
        ("GET", "/v1/sessions?since=-1", 400),
        ("GET", "/v1/sessions?usr_id=ann", 400),
    ],
)
async def test_every_error_has_the_one_shape(http, method, path, status):
    reply = await http.request(method, path)
    assert (reply.status_code, set(reply.json()["error"])) == (status, {"code", "message"})


async def test_a_full_inbox_says_when_to_retry(settings):
    async with gateway(replace(settings, inbox_limit=1)) as http:
        first, second = [await http.post("/v1/turns", json=TURN) for _ in range(2)]
    assert (first.status_code, second.status_code, second.headers["retry-after"]) == (202, 429, "1")


async def test_with_no_worker_the_gateway_is_ready_and_shows_the_backlog(http):
    await http.post("/v1/turns", json=TURN)
    status = (await http.get("/v1/status")).json()
    assert (status["ready"], status["backlog"]) == (False, {"turns": 1, "queries": 0, "intents": 0})
    assert "no emotion worker" in status["waiting_for"][0]
    assert (await http.get("/readyz")).status_code == 200
    assert 'turnstream_backlog_events{inbox="turns"} 1.0' in (await http.get("/metrics")).text


def test_an_open_address_needs_a_token(settings):
    with pytest.raises(InvalidInput, match="set `token`"):
        bind(replace(settings, host="0.0.0.0"))


async def test_sessions_of_any_id_are_scored_paged_forked_and_erased(settings, http):
    ids = ["a/b", "a%2Fb", "/a//b/", "x/records", "{3}:*?#", " 会话 😀\n", "中" * 256]
    async with working(EmotionService, settings):
        for session_id in ids:
            for turn in range(3):
                await http.post("/v1/turns", json={**TURN, "session_id": session_id, "turn": turn})

        async def drained():
            return not (await http.get("/v1/status")).json()["backlog"]["turns"]

        await eventually(drained)

    for session_id in ids:
        url = f"/v1/sessions/{quote(session_id, safe='')}"
        view = (await http.get(url)).json()
        assert (view["session_id"], view["emotion"]["turns"]) == (session_id, 3)
        first = (await http.get(f"{url}/records", params={"limit": 2})).json()
        rest = (await http.get(f"{url}/records", params={"after": first["next"]})).json()
        assert [record["turn"] for record in first["records"] + rest["records"]] == [0, 1, 2]
        assert rest["next"] is None

        child = (await http.post(f"{url}/fork")).json()["session_id"]
        assert (await http.delete(url)).json()["records"] == 3
        assert (await http.get(url)).status_code == 404
        assert (await http.get(f"/v1/sessions/{child}")).json()["emotion"] == view["emotion"]


@pytest.mark.parametrize(
    "line", ["POST /v1/turns?wiat=true", "POST /v1/prompt?catalog=a", "GET /v1/listing?agent=a"]
)
async def test_an_unknown_query_parameter_is_refused_on_any_route(settings, line):
    async with gateway(settings) as http:
        refused = await http.request(*line.split(), json={"session_id": "s", "text": "Hi"})
    assert refused.status_code == 400
    assert "is no parameter of this route" in refused.json()["error"]["message"]
