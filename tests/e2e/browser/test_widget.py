"""The widget in Chromium, embedded by a page on another origin."""

import html
import json
import os
import secrets
import subprocess
from importlib.resources import files
from itertools import pairwise
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from tests.support.browser import HOSTILE, Gateway, new_session, paused, say, site, tabs, until
from tests.support.redis_server import RedisServer
from turnstream.settings import Settings

ADMIN = "the-admin-token"
SAD, GLAD = "I am so sad.", "我很开心！"
# A page as unhelpful as real ones: a strict policy, sweeping styles, a transformed parent.
PAGE = """<!doctype html><html lang="{lang}"><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'self'; script-src {gateway};
  connect-src {gateway}; require-trusted-types-for 'script'">
<meta name="viewport" content="width=device-width"><link rel="stylesheet" href="page.css">
<script {kind} src="{gateway}/widget.js"></script>
<div><emotion-monitor {attributes}></emotion-monitor></div>"""
STYLE = """* { margin: 30px; padding: 9px; font-size: 40px } body { height: 3000px }
div { transform: scale(.5); overflow: hidden; height: 0; pointer-events: none }"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    (folder / "page.css").write_text(STYLE)
    return folder


@pytest.fixture(scope="module")
def origin(folder):
    with site(folder) as origin:
        yield origin


@pytest.fixture(scope="module")
def gateway(stack, origin):
    with Gateway(stack.settings, token=ADMIN, allowed_origins=origin) as gateway:
        yield gateway


@pytest.fixture
def mint(gateway):
    def mint(session, **body):
        path = f"/v1/sessions/{quote(session, safe='')}/token"
        return gateway.http.post(path, json=body).json()["token"]

    return mint


@pytest.fixture
def embed(browser, gateway, folder, origin, mint):
    with site(folder) as stranger, tabs(browser, "http://127.0.0.1:") as open_tab:

        def embed(session, *, given=None, lang="en", kind="", allowed=True, at=gateway, **options):
            named = {"session": session, "token": session and mint(session), **(given or {})}
            attributes = " ".join(f'{k}="{html.escape(v)}"' for k, v in named.items() if v)
            name = f"{secrets.token_hex(4)}.html"
            page = PAGE.format(gateway=at.url, lang=lang, kind=kind, attributes=attributes)
            (folder / name).write_text(page, encoding="utf-8")
            return open_tab(f"{origin if allowed else stranger}/{name}", **options)

        yield embed


def badge(page):
    return page.locator("emotion-monitor .badge")


def box(page, part=".badge"):
    page.locator(part).wait_for()
    return {side: round(at) for side, at in page.locator(part).bounding_box().items()}


def drag(page, part, right, down):
    start = box(page, part)
    page.mouse.move(start["x"] + 30, start["y"] + 30)
    page.mouse.down()
    page.mouse.move(start["x"] + 30 + right, start["y"] + 30 + down, steps=3)
    page.mouse.up()


def moved(start, right, down):
    return {**start, "x": start["x"] + right, "y": start["y"] + down}


def is_inside(page, part):
    at, window = box(page, part), page.viewport_size
    across = 0 <= at["x"] <= window["width"] - at["width"]
    return across and 0 <= at["y"] <= window["height"] - at["height"]


def test_it_waits_as_a_badge_follows_live_opens_and_folds(embed, stack):
    session = new_session(HOSTILE)
    page = embed(session)
    expect(badge(page)).to_contain_text("⏳Waiting")
    assert (box(page)["width"], box(page)["height"]) == (64, 64)
    say(stack, session, SAD)
    expect(badge(page)).to_contain_text("😢Sad")

    badge(page).click()
    expect(badge(page)).to_be_hidden()
    expect(page.get_by_role("meter")).to_have_count(7)
    for _ in range(31):
        say(stack, session, GLAD)
    expect(page.locator("header")).to_contain_text("Pleasant32 turns")
    expect(page.locator(".sparkline circle")).to_have_count(30)
    view = stack.http.get(f"/v1/sessions/{quote(session, safe='')}").json()
    for name, score in view["emotion"]["scores"].items():
        shown = page.get_by_role("meter", name=name).get_attribute("aria-valuenow")
        assert float(shown) == pytest.approx(score, abs=0.0051)

    expect(page.get_by_role("button")).to_have_text(["—"])
    page.get_by_role("button").click()
    expect(badge(page)).to_be_visible()
    expect(page.locator(".panel")).to_be_hidden()


def test_a_mouse_drags_it_and_it_remembers_its_place(embed):
    page = embed(new_session())
    start = box(page)
    drag(page, ".badge", -400, -300)
    assert box(page) == moved(start, -400, -300)
    page.reload()
    assert box(page) == moved(start, -400, -300)

    badge(page).click()
    start = box(page, ".panel")
    drag(page, "header", -120, 50)
    assert box(page, ".panel") == moved(start, -120, 50)


def test_it_stays_inside_the_window(embed):
    page = embed(new_session())
    for right, down in ((-3000, -3000), (3000, 3000)):
        drag(page, ".badge", right, down)
        assert is_inside(page, ".badge")
    page.set_viewport_size({"width": 280, "height": 240})
    assert is_inside(page, ".badge")
    badge(page).click()
    assert is_inside(page, ".panel")


def test_a_finger_drags_it_without_scrolling_the_page_and_a_tap_opens_it(embed):
    page = embed(new_session(), has_touch=True, viewport={"width": 390, "height": 700})
    start, screen = box(page), page.context.new_cdp_session(page)
    for kind, away in (("touchStart", 0), ("touchMove", 60), ("touchMove", 200)):
        point = {"x": start["x"] + 30 - away, "y": start["y"] + 30 - away}
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [point]})
    # A finger that is lifted while moving starts a fling, and the next tap would only stop that.
    page.wait_for_timeout(300)
    screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    assert box(page) == moved(start, -200, -200)
    assert page.evaluate("scrollY") == 0
    badge(page).tap()
    page.get_by_role("button", name="Fold").tap()
    expect(badge(page)).to_be_visible()


def test_the_keyboard_moves_opens_and_folds_it(embed):
    page = embed(new_session())
    start = box(page)
    for key in ("Tab", "ArrowLeft", "ArrowLeft", "Shift+ArrowUp", "ArrowDown"):
        page.keyboard.press(key)
    assert box(page) == moved(start, -32, -64)
    assert page.evaluate("scrollY") == 0
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Fold")).to_be_focused()
    page.keyboard.press("Escape")
    expect(badge(page)).to_be_focused()


def test_it_speaks_the_language_of_the_page_and_takes_the_theme_of_the_system(embed, stack):
    def surface():
        return page.locator(".panel").evaluate("panel => getComputedStyle(panel).backgroundColor")

    say(stack, session := new_session(), GLAD)
    page = embed(session, lang="zh-CN", kind='type="module"', color_scheme="dark")
    expect(badge(page)).to_contain_text("😊愉悦")
    assert surface() == "rgb(25, 29, 38)"
    badge(page).click()
    page.locator("emotion-monitor").evaluate(
        "e => { e.lang = 'en'; e.setAttribute('theme', 'light') }"
    )
    expect(page.get_by_role("button", name="Fold")).to_be_focused()
    expect(page.locator("header")).to_contain_text("Pleasant")
    expect(page.locator(".panel")).to_be_visible()
    assert surface() == "rgb(255, 255, 255)"


def test_it_resumes_without_a_gap_after_the_gateway_restarts(embed, stack, gateway):
    seen = say(stack, session := new_session(), SAD)
    page = embed(session, failing=True)
    expect(badge(page)).to_contain_text("😢Sad")
    asked = []
    page.on("request", lambda request: "/events" in request.url and asked.append(request))
    with gateway.stopped():
        expect(badge(page)).to_contain_text("🔌Offline")
        expect(page.locator(".hint")).to_contain_text("does not answer")
        for _ in range(3):
            say(stack, session, GLAD)
    expect(badge(page)).to_contain_text("😊Pleasant")
    expect(page.locator(".sparkline circle")).to_have_count(4)
    assert {request.headers.get("last-event-id") for request in asked} == {seen["id"]}


def test_the_shared_setting_hides_and_shows_it_whatever_its_session_and_token(embed, gateway):
    dead = embed(new_session(), given={"token": "tsr1.dead"}, failing=True)
    pages = [embed(new_session()), embed(None), dead]
    try:
        for visible in (True, False):
            gateway.http.put("/v1/widget", json={"visible": visible}).raise_for_status()
            for page in pages:
                expect(badge(page)).to_be_visible(visible=visible)
                expect(badge(page)).to_have_count(1)
    finally:
        gateway.http.put("/v1/widget", json={"visible": True})
    expect(badge(pages[0])).to_be_visible()


def answer_token_requests(page, mint):
    """From now on, the page also notes in `states` each state that the widget shows."""
    page.expose_function("mint", mint)
    page.locator("emotion-monitor").evaluate(
        """widget => {
            document.addEventListener("token-needed", async ({detail}) => {
                const token = await mint(detail.session);
                if (token) widget.setAttribute("token", token);
            });
            const frame = widget.shadowRoot.querySelector(".frame");
            window.states = new Set();
            const note = () => states.add(frame.dataset.state);
            new MutationObserver(note).observe(frame, {attributes: true});
        }"""
    )


def test_a_change_of_session_asks_until_a_mint_works_and_is_never_offline(embed, stack, mint):
    say(stack, first := new_session(), SAD)
    say(stack, second := new_session(), GLAD)
    page = embed(first, failing=True)
    expect(badge(page)).to_contain_text("😢Sad")
    answers = [None, "tsr1.wrong", mint(second)]
    answer_token_requests(page, lambda session: answers.pop(0))
    page.locator("emotion-monitor").evaluate("(e, id) => e.setAttribute('session', id)", second)
    expect(badge(page)).to_contain_text("😊Pleasant")
    assert page.evaluate("[...states]") == ["waiting", "live"]


def test_a_token_that_expires_is_renewed_with_the_mood_still_showing(embed, stack, mint):
    say(stack, session := new_session(), SAD)
    page = embed(session, failing=True)
    expect(badge(page)).to_contain_text("😢Sad")
    answer_token_requests(page, lambda session: mint(session))
    brief = mint(session, seconds=2)
    page.locator("emotion-monitor").evaluate("(e, t) => e.setAttribute('token', t)", brief)
    expect(page.locator("emotion-monitor")).not_to_have_attribute("token", brief)
    say(stack, session, SAD)
    expect(page.locator(".detail")).to_have_text("2 turns")
    assert page.evaluate("[...states]") == ["live"]


def test_a_page_that_never_answers_is_asked_less_and_less_often_and_shown_offline(embed, stack):
    say(stack, session := new_session(), SAD)
    page = embed(session, failing=True)
    expect(badge(page)).to_contain_text("😢Sad")
    page.clock.install()
    page.evaluate(
        "window.asked = []; addEventListener('token-needed', () => asked.push(Date.now()))"
    )
    page.locator("emotion-monitor").evaluate("e => e.setAttribute('token', 'tsr1.wrong')")
    until(lambda: page.evaluate("asked.length"))
    page.clock.run_for(95_000)
    pauses = [round((b - a) / 1000) for a, b in pairwise(page.evaluate("asked"))]
    assert pauses[:7] == [1, 2, 4, 8, 16, 30, 30]
    expect(badge(page)).to_contain_text("🔌Offline")


def test_an_attribute_chooses_the_assistants_mood_the_users_or_the_trouble(embed, stack):
    say(stack, session := new_session(), GLAD)
    page = embed(session, given={"show": "user"})
    expect(badge(page)).to_contain_text("⏳Waiting")
    say(stack, session, "This is useless and I am furious. Let me talk to a human!", role="user")
    expect(badge(page)).to_have_text("User😠Angry")
    for show, expected in (("assistant", "Assistant😊Pleasant"), ("trouble", "Session🚨Troubled")):
        page.locator("emotion-monitor").evaluate("(e, show) => e.setAttribute('show', show)", show)
        expect(badge(page)).to_have_text(expected)
    expect(page.locator(".reasons")).to_contain_text("wants a human")


@pytest.mark.parametrize(
    ("options", "hint"),
    [
        ({"given": {"token": ADMIN}}, "refused"),
        ({"given": {"token": None}}, "has not given a read-only token"),
        ({"allowed": False}, "does not allow this page's origin"),
    ],
)
def test_a_page_without_the_right_to_read_sees_why_and_no_mood(embed, stack, options, hint):
    say(stack, session := new_session(), SAD)
    page = embed(session, failing=True, **options)
    badge(page).click()
    expect(page.locator(".hint")).to_contain_text(hint)
    expect(page.locator(".score-value")).to_have_text(["0.00"] * 7)


def test_it_claims_no_number_of_turns_while_it_is_connecting(embed, gateway, mint):
    token = mint(session := new_session())
    page = embed(None)
    badge(page).click()
    with paused(gateway.process):
        page.locator("emotion-monitor").evaluate(
            "(e, named) => named.forEach((each) => e.setAttribute(...each))",
            [["session", session], ["token", token]],
        )
        expect(page.locator(".hint")).to_have_text("Connecting…")
        expect(page.locator(".detail")).to_have_text("")
    expect(page.locator(".detail")).to_have_text("0 turns")


def test_too_many_streams_and_a_lost_redis_are_not_blamed_on_the_origin(embed, origin, tmp_path):
    with RedisServer(tmp_path) as redis:
        settings = Settings(redis_url=redis.url, partitions=4, home=tmp_path)
        more = {"token": ADMIN, "allowed_origins": origin, "max_followers_per_session": 1}
        with Gateway(settings, **more) as own:
            token = own.http.post("/v1/sessions/s/token", json={}).json()["token"]
            reader = {"Authorization": f"Bearer {token}"}
            with own.http.stream("GET", "/v1/sessions/s/events", headers=reader):
                page = embed("s", given={"token": token}, at=own, failing=True)
                expect(page.locator(".hint")).to_contain_text("Too many pages")
                redis.kill()
                expect(page.locator(".hint")).to_contain_text("cannot reach Redis")


MINT_IN_DSH = """
const [plugin, url, home] = process.argv.slice(1);
const request = { method: "POST", url: "/?session=s", headers: { host: "localhost" } };
const response = { writeHead: () => response, end: console.log };
const webServer = { register: ({ handler }) => handler(request, response), tapIndex() {} };
const ctx = { webServer, get() {}, effect: (run) => run(), inject: (_, run) => run(ctx) };
(await import(plugin)).apply(ctx, { url, home });
"""


def test_in_dsh_it_finds_the_token_of_up_by_itself(gateway, tmp_path):
    (tmp_path / "up.json").write_text(json.dumps({"gateway_url": gateway.url, "token": ADMIN}))
    (tmp_path / "up.lock").write_text(str(os.getpid()))
    plugin = files("turnstream.hosts") / "dsh-widget.mjs"
    node = ["node", "--input-type=module", "-e", MINT_IN_DSH, plugin, gateway.url, tmp_path]
    assert json.loads(subprocess.check_output(node))["token"].startswith("tsr1.")
