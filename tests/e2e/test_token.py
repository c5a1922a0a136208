"""The token that `up` makes: its owner notices nothing, and it goes nowhere else."""

import asyncio
import io
import json
import re
import stat
import subprocess
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import pytest

from tests.support.running import COMMAND, PATIENCE, command, environment
from turnstream import Client
from turnstream.contract.errors import Unauthorized
from turnstream.machine import running
from turnstream.settings import Settings

VECTOR = re.compile(r"[A-Za-z0-9+/]{200}")


def test_another_account_is_refused_and_told_what_to_do(default_stack):
    for method, path in [("GET", "/v1/sessions"), ("DELETE", "/v1/sessions/s"), ("POST", "/mcp")]:
        reply = httpx.request(method, default_stack.url + path, trust_env=False)
        assert reply.status_code == 401
        assert "`turnstream token`" in reply.json()["error"]["message"]


def test_only_its_owner_can_read_it(default_stack):
    home, token = default_stack.settings.home, default_stack.token
    assert default_stack.command("token").stdout == f"{token}\n"
    assert running.kept_token(home) == token
    holding = [each for each in home.iterdir() if each.is_file() and token in each.read_text()]
    modes = {each.name: stat.S_IMODE(each.stat().st_mode) for each in holding}
    assert modes == {"token": 0o600, "up.json": 0o600}


@pytest.mark.parametrize("name", ["127.0.0.1", "localhost"])
async def test_a_client_that_is_given_the_url_finds_it(default_stack, name, tmp_path):
    url = f"http://{name}:{urlsplit(default_stack.url).port}/"
    async with Client(url, home=default_stack.settings.home) as owner:
        assert (await owner.status()).partitions
    async with Client(url, home=tmp_path) as other:
        with pytest.raises(Unauthorized):
            await other.status()


async def test_it_goes_to_no_other_address_nor_to_the_port_of_a_dead_up(default_stack, tmp_path):
    heard = []

    async def listen(reader, writer):
        heard.append((await reader.readuntil(b"\r\n\r\n")).lower())
        writer.write(b'HTTP/1.1 200 OK\r\ncontent-length: 17\r\n\r\n{"mode":"routed"}')
        writer.close()

    async with await asyncio.start_server(listen, "127.0.0.1") as server:
        url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        running.announce(tmp_path, running.Running("redis://", url, "ts", token="stale"))
        for home in (default_stack.settings.home, tmp_path):
            async with Client(url, home=home) as client:
                await client.routing()
    assert [b"authorization" in request for request in heard] == [False, False]
    port = urlsplit(default_stack.url).port
    for other in (f"http://[::1]:{port}", f"http://127.0.0.2:{port}", f"{default_stack.url}/x"):
        assert running.running_at(default_stack.settings.home, other) is None


def test_the_dsh_plugin_finds_it_and_sends_it_nowhere_else(default_stack, tmp_path):
    url, home = default_stack.url, str(default_stack.settings.home)
    (tmp_path / "up.json").write_bytes(Path(home, "up.json").read_bytes())
    (tmp_path / "up.lock").write_text(subprocess.check_output("echo $$", shell=True, text=True))
    elsewhere = [url.replace("127.0.0.1", name) for name in ("[::1]", "127.0.0.2")]
    rows = [
        {"url": each, "home": home} for each in (url.replace("127.0.0.1", "localhost"), *elsewhere)
    ]
    rows.append({"url": url, "home": str(tmp_path)})
    script = """const { gatewayOf } = await import(process.argv[1]);
        const rows = JSON.parse(process.argv[2]);
        console.log(JSON.stringify(await Promise.all(rows.map(gatewayOf))))"""
    plugin = files("turnstream") / "hosts/dsh-plugin.mjs"
    node = ["node", "--input-type=module", "--eval", script, plugin, json.dumps(rows)]
    own, *others = json.loads(subprocess.check_output(node, timeout=PATIENCE))
    assert own == {"url": url, "token": default_stack.token}
    assert others == [{"url": each} for each in (*elsewhere, url)]


def test_the_console_is_opened_signed_in_with_no_secret_on_a_command_line(default_stack):
    variables = environment(default_stack.settings) | {"BROWSER": "echo %s"}
    said = subprocess.check_output(
        [*COMMAND, "console"], env=variables, text=True, timeout=PATIENCE
    )
    opened, printed = said.splitlines()
    page = default_stack.settings.home / "console.html"
    assert (opened, stat.S_IMODE(page.stat().st_mode)) == (page.as_uri(), 0o600)
    for text in (page.read_text(), printed, default_stack.log_file.read_text()):
        assert f"{default_stack.url}/#code=" in text and default_stack.token not in text


def test_the_console_of_another_port_is_not_that_of_up(default_stack):
    refused = default_stack.command("console", "--port", 1)
    assert (refused.returncode, refused.stdout) == (1, "")
    assert "no `turnstream up` is at http://127.0.0.1:1;" in refused.stderr


def test_a_lone_gateway_refuses_to_start_without_one(settings):
    refused = command(settings, "gateway", "--port", 0)
    assert refused.returncode == 1
    assert "TURNSTREAM_TOKEN" in refused.stderr and "--no-require-token" in refused.stderr


async def test_another_namespace_of_the_redis_of_up_leaves_live_data_alone(default_stack):
    found = Settings(home=default_stack.settings.home)
    async with Client(settings=found) as live:
        await live.score_turn("live-1", "Done.")
        async with Client(settings=replace(found, namespace="look")) as other:
            assert (await other.erase("live-1")).records == 0
        assert (await live.session("live-1")).emotion.turns == 1


async def test_not_even_the_token_gets_a_vector(default_stack):
    http, turn = default_stack.http, {"session_id": "pin", "turn": 1}
    asked = {"text": "my postgres query is slow, the PIN is 482913", "timeout_ms": 60_000, **turn}
    replies = [http.post("/v1/prompt", json=asked)]
    search_id = replies[0].json()["search_id"]
    replies += [
        http.post("/v1/load", json={"name": "slow-query", "search_id": search_id, **turn}),
        http.post("/v1/search", json={"query": asked["text"], "context": True, **turn}),
        http.post("/v1/feedback", json={"intent": "coding", "skill": "slow-query", **asked}),
        *map(http.get, ["/v1/sessions/pin", "/v1/sessions/pin/records", "/v1/feed?limit=1000"]),
    ]
    export = io.BytesIO()
    async with default_stack.client() as client:
        await client.export_to(export)
        records = [record async for record in client.records_between(0)]
    assert all(reply.is_success for reply in replies) and VECTOR.search(export.getvalue().decode())
    assert not VECTOR.search("".join([str(records), *(reply.text for reply in replies)]))
