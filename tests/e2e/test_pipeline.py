"""`turnstream up`, used as its users do."""

import json
import signal
import subprocess
import zlib
from dataclasses import replace
from urllib.parse import urlsplit

import httpx
import pytest
import redis

from tests.support.running import command, eventually, up
from turnstream.contract.emotion import DIMENSIONS


def score(stack, session_id, text, **more):
    turn = {"session_id": session_id, "text": text, **more}
    return stack.http.post("/v1/turns?wait=true", json=turn).raise_for_status().json()


def session(stack, session_id):
    return stack.http.get(f"/v1/sessions/{session_id}").json()


def test_a_turn_is_scored_and_folded_once_however_often_it_is_sent(stack):
    text = "太好了，我非常开心！"
    record = score(stack, "once", text, event_id="e", turn=1)
    assert tuple(record["scores"]) == DIMENSIONS
    assert (record["dominant"], record["language"], record["length"]) == ("pleasant", "zh", 10)
    assert (record["length"], record["model"]) == (len(text), "builtin")
    assert score(stack, "once", "I am so sad.", event_id="e") == record

    score(stack, "once", "")  # A reply with no words is no part of the mood.
    score(stack, "once", "I am furious with you!", role="user")
    view = session(stack, "once")
    assert (view["emotion"]["scores"]["pleasant"], view["emotion"]["turns"]) == (0.25, 1)
    assert (view["emotion"]["dominant"], view["user_emotion"]["dominant"]) == ("pleasant", "angry")
    shown = stack.command("session", "show", "once").stdout
    assert "assistant: pleasant after 1 turn" in shown and "██████··" in shown
    assert "user: angry" in stack.command("session", "log", "once").stdout


async def test_redis_cli_can_publish_and_a_malformed_event_holds_up_nothing(stack):
    inbox = f"ts:{{{zlib.crc32(b'plain') % 16}}}:inbox:turns"
    for data in ('{"session_id":"plain"}', '{"session_id":"plain","text":"I am so sad."}'):
        add = ["XADD", inbox, "*", "data", data]
        url = urlsplit(stack.settings.redis_url)
        cli = ["redis-cli", "-p", str(url.port), "-a", url.password, *add]
        subprocess.run(cli, check=True, capture_output=True)
    await eventually(lambda: "emotion" in session(stack, "plain"))
    assert session(stack, "plain")["emotion"]["dominant"] == "sad"

    letters = json.loads(stack.command("dead", "list", "--json").stdout)["dead_letters"]
    (letter,) = [each for each in letters if each["session_id"] == "plain"]
    assert "text" in letter["reason"]
    assert stack.command("dead", "drop", letter["id"]).stdout == "dropped 1 dead letter\n"


async def test_a_marker_is_afterwards_in_no_key_no_metric_and_no_log(stack):
    marker = "zq7marker9xk"
    score(stack, "private", f"I am sorry about {marker}.")
    stack.http.post("/v1/search", json={"session_id": "private", "query": f"postgres {marker}"})
    stack.http.post("/v1/intent", json={"session_id": "private", "text": f"debug {marker}"})
    stack.http.post("/v1/turns", json={"session_id": "private", "text": [marker]})
    assert len(stack.http.get("/v1/sessions/private/records").json()["records"]) == 3

    with redis.Redis.from_url(stack.settings.redis_url) as server:
        server.config_set("rdbcompression", "no")
        assert not [k for k in server.scan_iter() if marker.encode() in k + (server.dump(k) or b"")]
    workers = [replica["address"] for replica in stack.http.get("/v1/status").json()["replicas"]]
    for address in (stack.url, *workers):
        assert stack.http.get(f"{address}/readyz").status_code == 200
        assert marker not in stack.http.get(f"{address}/metrics").raise_for_status().text
    assert marker not in stack.log_file.read_text()


async def test_a_bad_line_is_reported_by_its_number_and_the_rest_go_through(stack, tmp_path):
    good = json.dumps({"session_id": "file", "text": "好的。"}, ensure_ascii=False).encode()
    file = tmp_path / "turns.jsonl"
    file.write_bytes(b"\r\n".join([b"\xef\xbb\xbf" + good, b"", b"{oops", b'{"text":""}', good]))
    published = stack.command("publish", file)
    assert (published.returncode, published.stdout) == (1, "published 2 turns, refused 2 lines\n")
    assert [line[:7] for line in published.stderr.splitlines()] == ["line 3:", "line 4:"]
    piped = stack.command("publish", "-", stdin=f"{good.decode()}\n" * 3)
    assert piped.stdout == "published 1 turn, 2 had been published before\n"
    await eventually(lambda: session(stack, "file").get("emotion", {}).get("turns") == 3)


def test_the_private_redis_is_on_loopback_has_a_password_and_fsyncs(stack):
    port = urlsplit(stack.settings.redis_url).port
    with pytest.raises(redis.AuthenticationError), redis.Redis(port=port) as stranger:
        stranger.ping()
    with redis.Redis.from_url(stack.settings.redis_url, decode_responses=True) as server:
        found = server.config_get("bind", "appendonly", "appendfsync")
    assert found == {"bind": "127.0.0.1", "appendonly": "yes", "appendfsync": "always"}
    assert (stack.settings.home / "up.json").stat().st_mode & 0o077 == 0


def test_commands_find_a_running_up_without_flags(stack):
    unconfigured = replace(stack.settings, redis_url=None)
    assert "backlog" in json.loads(command(unconfigured, "status", "--json").stdout)
    assert command(unconfigured, "rebuild", "--verify").stdout.endswith(": 0 differences\n")


def test_what_a_newcomer_gets_wrong_is_one_line_that_says_what_to_do(stack, settings):
    nowhere, port = replace(settings, redis_url=None), urlsplit(stack.url).port
    wrong_password = stack.settings.redis_url.replace("://:", "://:x")
    for where, arguments, advice in [
        (nowhere, ["status"], "start `turnstream up`"),
        (nowhere, ["status", "--redis-url", wrong_password], "refused the password"),
        (nowhere, ["up", "--port", port], "pass --port"),
        (nowhere, ["up", "--skills", "absent"], "check the path"),
        (stack.settings, ["up", "--port", 0], "another `up`"),
        (stack.settings, ["publish", "absent.jsonl"], "check the path"),
        (stack.settings, ["session", "show", "nobody"], "session list"),
        (stack.settings, ["worker", "intent", "--partitions", 3], "set it to 16"),
        (stack.settings, ["sessions"], "--help"),
    ]:
        failed = command(where, *arguments)
        (line,) = failed.stderr.splitlines()
        assert failed.returncode and advice in line


async def test_up_keeps_its_data_through_a_kill_and_stops_everything_on_sigint(settings):
    settings = replace(settings, redis_url=None)

    def all_gone(stack, addresses):
        for address in addresses:
            with pytest.raises(httpx.TransportError):
                stack.http.get(f"{address}/healthz")
        with pytest.raises(redis.ConnectionError):
            redis.Redis.from_url(stack.settings.redis_url, retry=None).ping()

    with up(settings) as first:
        score(first, "kept", "I am so sad.")
        before = session(first, "kept")
        first.process.kill()
    with up(settings) as second:
        assert session(second, "kept") == before
        workers = [each["address"] for each in second.http.get("/v1/status").json()["replicas"]]
        second.process.send_signal(signal.SIGINT)
        assert second.process.wait() == 0
        all_gone(second, [second.url, *workers])


def test_a_turn_is_not_answered_with_the_rating_that_has_its_id(stack):
    event = {"session_id": "rated", "event_id": "e"}
    assert stack.http.post("/v1/ratings", json={**event, "rating": "good"}).status_code == 202
    refused = stack.http.post("/v1/turns?wait=true", json={**event, "text": "Done."})
    assert refused.status_code == 409
    assert "a rating of this session" in refused.json()["error"]["message"]
