"""Host, Origin and tokens, on a gateway that the test starts."""

import asyncio
import io
from dataclasses import replace
from urllib.parse import quote

import pytest

from tests.support.running import command, eventually, gateway
from turnstream import TurnstreamError
from turnstream.gateway.app import create_app, create_routes

TOKEN = "the-admin-token"
PAGE = "http://localhost:3000"
READABLE = "access-control-allow-origin"
UNKNOWN = 404
"""What a request for a session with no record gets, once it is past the guard."""


def bearer(token, **more):
    return {"Authorization": f"Bearer {token}", **more}


@pytest.fixture
async def http(settings):
    async with gateway(replace(settings, token=TOKEN, allowed_origins=(PAGE,))) as http:
        yield http


async def test_only_own_and_allowed_hosts_are_served(settings):
    expected = dict.fromkeys(["localhost:1", "[::1]:1", "LOCALHOST", "ts.example:8443"], 200)
    expected |= dict.fromkeys(["other.example", "localhost.other.example", "192.0.2.1", "["], 403)
    async with gateway(replace(settings, allowed_hosts=("ts.example",))) as http:
        for path in ("/", "/healthz", "/v1/sessions"):
            got = {h: (await http.get(path, headers={"Host": h})).status_code for h in expected}
            assert got == expected


async def test_a_foreign_origin_is_refused_even_with_the_token(http):
    own = str(http.base_url).rstrip("/")
    for origin, status in {own: 200, "null": 403, f"{PAGE}0": 403, "http://a.example": 403}.items():
        response = await http.get("/v1/sessions", headers=bearer(TOKEN, Origin=origin))
        assert (response.status_code, READABLE in response.headers) == (status, False), origin


async def test_every_route_needs_the_token_but_probes_and_the_pages_own_files(http, settings):
    answered = set()
    for route in create_routes(settings).routes:
        for method in set(getattr(route, "methods", None) or ["POST"]) - {"OPTIONS"}:
            path = route.path_format.replace("{name}", "icon.svg")
            if (await http.request(method, path)).status_code != 401:
                answered.add(path)
    probes = {"/healthz", "/readyz", "/metrics"}
    assert answered == probes | {"/", "/access", "/console/icon.svg", "/widget.js", "/widget.json"}


async def test_the_token_counts_only_as_a_bearer_header(http):
    for wrong in (f"Basic {TOKEN}", TOKEN, f"Bearer {TOKEN}x", "Bearer", "Bearer 令牌".encode()):
        response = await http.get("/v1/sessions", headers={"Authorization": wrong})
        assert (response.status_code, response.headers["www-authenticate"]) == (401, "Bearer")
    assert (await http.get("/v1/sessions/a/events", params={"token": TOKEN})).status_code == 401
    assert (await http.get("/v1/sessions", headers={"Authorization": f"bearer {TOKEN}"})).is_success


async def test_a_read_only_token_reads_its_session_and_nothing_else(http):
    own = f"/v1/sessions/{quote('a%2Fb 会话', safe='')}"
    minted = (await http.post(f"{own}/token", headers=bearer(TOKEN))).json()
    assert minted["session_id"] == "a%2Fb 会话"
    token = minted["token"]
    assert (await http.get(own, params={"token": token})).status_code == UNKNOWN
    for (method, path), status in {
        ("GET", own): UNKNOWN,
        ("GET", f"{own}/records"): UNKNOWN,
        ("GET", f"/v1/sessions/{quote('a/b 会话', safe='')}"): 401,
        ("GET", "/v1/sessions/other/events"): 401,
        ("DELETE", own): 403,
        ("POST", f"{own}/token"): 403,
        ("POST", f"{own}/fork"): 403,
        ("POST", "/v1/turns"): 403,
        ("PUT", "/v1/widget"): 403,
        ("GET", "/v1/sessions"): 403,
    }.items():
        response = await http.request(method, path, headers=bearer(token))
        assert response.status_code == status, (method, path)


async def test_an_altered_or_expired_token_is_refused(http, client):
    async def code(token):
        return (await http.get("/v1/sessions/a", params={"token": token})).json()["error"]["code"]

    assert await code("tsr1.99999999999999.00") == "unauthorized"
    token = (await client.session_token("a")).token
    prefix, expires, signature = token.split(".")
    for altered in (
        f"{prefix}.9{expires}.{signature}",
        token[:-1],
        "tsr1.",
        "tsr1.²." + "9" * 5000,
    ):
        assert await code(altered) == "unauthorized"
    brief = (await client.session_token("a", seconds=1)).token

    async def has_expired():
        return await code(brief) == "expired"

    await eventually(has_expired)
    assert await code(token) == "unknown_session"


@pytest.mark.parametrize("seconds", [0, 30 * 24 * 3600 + 1, "soon"])
async def test_a_lifetime_past_the_limits_is_refused(client, seconds):
    with pytest.raises(TurnstreamError, match="seconds"):
        await client.session_token("a", seconds=seconds)


async def test_the_command_mints_a_token_whose_key_is_not_exported(http, settings, client):
    done = await asyncio.to_thread(command, settings, "session", "token", "a")
    response = await http.get("/v1/sessions/a", headers=bearer(done.stdout.strip()))
    assert response.status_code == UNKNOWN
    exported = await client.export_to(io.BytesIO())
    assert (exported.documents, exported.blobs) == (0, 0)


@pytest.mark.parametrize("admin", [TOKEN, None])
async def test_an_allowed_page_reads_by_a_read_only_token_alone(settings, client, admin):
    token = (await client.session_token("a")).token
    pasted = "HTTP://LocalHost:3000/chat/"
    async with gateway(replace(settings, token=admin, allowed_origins=(pasted,))) as http:
        http.headers["Origin"] = PAGE
        preflight = await http.options("/v1/sessions/a/events")
        assert (preflight.status_code, preflight.headers[READABLE]) == (204, PAGE)
        for headers, status in ((bearer(token), UNKNOWN), (bearer(TOKEN), 401), ({}, 401)):
            response = await http.get("/v1/sessions/a", headers=headers)
            assert (response.status_code, response.headers[READABLE]) == (status, PAGE)
        for method in ("OPTIONS", "POST"):
            response = await http.request(method, "/v1/sessions/a/token")
            assert response.status_code in (401, 403) and READABLE not in response.headers


@pytest.mark.parametrize("origin", ["localhost:3000", "http://*.a.example", "http://a:port"])
def test_an_allowed_origin_that_could_never_match_is_refused_at_the_start(settings, origin):
    with pytest.raises(TurnstreamError, match=r"allowed_origins.*not an origin"):
        create_app(replace(settings, allowed_origins=(origin,)), asyncio.Event())


async def test_the_console_is_served_under_a_strict_policy(http):
    page = await http.get("/")
    policy = page.headers["content-security-policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
    assert "unsafe" not in policy and "*" not in policy
    again = await http.get("/", headers={"If-None-Match": page.headers["etag"]})
    assert again.status_code == 304
    for path in ("/console/%2E%2E/pages.py", "/console/nothing.js"):
        assert (await http.get(path, headers=bearer(TOKEN))).status_code == 404
