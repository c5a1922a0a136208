"""The console in Chromium."""

import re
from contextlib import ExitStack
from urllib.parse import quote, urlencode

import pytest
from playwright.sync_api import expect

from tests.support.browser import HOSTILE, Gateway, chromium, new_session, say, tabs
from tests.support.model_hub import ModelHub, labels_of, word_classifier
from tests.support.running import process
from turnstream.emotion.models.builtin import builtin_folder
from turnstream.emotion.models.presets import PRESETS
from turnstream.emotion.scoring.profiles import load_profile

ADMIN = "s3cret/+&token"


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def open_tab(browser):
    with tabs(browser, "http://127.0.0.1:") as open_tab:
        yield open_tab


def address(gateway, session):
    return f"{gateway.url}/#sessions?{urlencode({'id': session})}"


def post(stack, route, **body):
    return stack.http.post(f"/v1/{route}", json=body).raise_for_status().json()


def submit(page, label, text):
    page.get_by_label(label, exact=True).fill(text)
    page.keyboard.press("Enter")


def go(page, name):
    page.get_by_role("navigation").get_by_role("link", name=name).click()


def test_a_session_shows_its_moods_searches_loads_and_intents_live(open_tab, stack):
    session = new_session(HOSTILE)
    page = open_tab(address(stack, session))
    expect(page.get_by_text("This session has no record")).to_be_visible()
    expect(page.get_by_role("status")).to_contain_text("Ready")

    post(stack, "intent", session_id=session, text="fix the bug in this python function")
    post(stack, "search", session_id=session, query="my postgres query is slow")
    post(stack, "load", session_id=session, name="slow-query")
    post(stack, "use", session_id=session, name="slow-query", ok=False)
    say(stack, session, "I am so sad.")
    say(stack, session, "我很开心！", role="user")
    lines = ["UserPleasant", "ReplySad", "Useslow-queryfailed", "Loadslow-query"]
    lines += ["Searchslow-query", "Intentcoding"]
    expect(page.locator(".timeline li")).to_contain_text(lines)
    expect(page.get_by_label("Assistant's mood").locator(".mood-now")).to_contain_text("Sad")
    expect(page.get_by_label("User's mood").locator(".mood-now")).to_contain_text("Pleasant")
    expect(page.locator("emotion-monitor .badge")).to_contain_text("Sad")

    expect(page.get_by_role("heading", level=1)).to_have_text(session)
    expect(page.locator(".session-list [aria-current] bdi")).to_have_text(session)
    expect(page.locator("main img, main b")).to_have_count(0)

    stack.http.delete(f"/v1/sessions/{quote(session, safe='')}").raise_for_status()
    expect(page.get_by_text("This session has no record")).to_be_visible()
    expect(page.locator(".timeline li")).to_have_count(0)


def test_it_opens_the_latest_session_and_then_any_other(open_tab, stack):
    say(stack, older := new_session(), "I am so sad.")
    say(stack, newer := new_session(), "我很开心！")
    page = open_tab(stack.url)
    expect(page.get_by_role("heading", level=1)).to_have_text(newer)
    page.get_by_role("link", name=older).click()
    expect(page.locator(".timeline li")).to_contain_text(["Sad"])
    page.go_back()
    expect(page.get_by_role("heading", level=1)).to_have_text(newer)
    submit(page, "Open a session by its id", older)
    expect(page.get_by_role("heading", level=1)).to_have_text(older)


def test_it_signs_in_and_resumes_without_a_gap_or_a_repeat(open_tab, stack):
    records = [say(stack, session := new_session(), "I am so sad.")]
    with Gateway(stack.settings, token=ADMIN) as gateway:
        page = open_tab(address(gateway, session), failing=True)
        asked = []
        page.on("request", lambda request: asked.append(request.url))
        for wrong in ("guess", "令牌"):
            submit(page, "Token", wrong)
            expect(page.get_by_role("alert")).to_contain_text("not this gateway's token")
        submit(page, "Token", f" {ADMIN} ")
        expect(page.locator(".timeline li")).to_have_count(1)
        page.reload()
        expect(page.locator("emotion-monitor .badge")).to_contain_text("Sad")
        expect(page.locator(".timeline li")).to_have_count(1)
        assert page.locator("emotion-monitor").get_attribute("token") != ADMIN

        with gateway.stopped():
            expect(page.get_by_text("Reconnecting", exact=True)).to_be_visible()
            expect(page.get_by_role("status")).to_contain_text("The gateway does not answer")
            records += [say(stack, session, "Done.") for _ in range(3)]
        expect(page.get_by_text("Live", exact=True)).to_be_visible()
        records.append(say(stack, session, "我很开心！"))
        expect(page.locator(".timeline li").first).to_contain_text("Pleasant")
        shown = page.locator(".timeline li").evaluate_all("all => all.map(li => li.dataset.id)")
        assert shown[::-1] == [record["id"] for record in records]

        page.get_by_role("button", name="Sign out").click()
        expect(page.get_by_label("Token")).to_be_visible()
        assert not [url for url in asked if "s3cret" in url]


def test_the_catalogue_shows_funnels_and_why_a_match_ranked_and_html_as_text(open_tab, stack):
    catalog, name = new_session("<i>"), "<b>zebra</b>"
    skills = [{"name": f"filler-{n}", "description": f"Filler number {n}"} for n in range(55)]
    skills.append({"name": name, "description": f"Count zebra stripes {HOSTILE}"})
    post(stack, "catalog", catalog=catalog, source="test", skills=skills)
    try:
        post(stack, "load", catalog=catalog, name=name)
        post(stack, "use", catalog=catalog, name=name)
        page = open_tab(f"{stack.url}/#catalog")
        page.get_by_role("combobox").select_option(catalog)
        rows = page.locator("tbody tr")
        expect(rows).to_have_count(50)
        expect(rows.first.locator("td")).to_contain_text([name, "0", "1", "1", "0"])
        expect(rows.first).to_contain_text("<img src=x onerror=alert(1)>")
        page.get_by_role("button", name="Next").click()
        expect(rows).to_have_count(6)
        page.get_by_role("searchbox").fill("zebra")
        expect(rows).to_have_count(1)

        submit(page, "Query", "count the zebra stripes")
        best = page.locator(".matches li").first
        expect(best).to_contain_text(name)
        expect(best.locator(".why")).to_contain_text(re.compile(r"words \+\d\.\d\d"))
        expect(page.locator("main img, main b, main i")).to_have_count(0)
        totals = stack.http.get("/v1/catalog", params={"catalog": catalog}).json()["totals"]
        assert totals["searches"] == 0
        page.close()
    finally:
        stack.http.delete("/v1/catalog", params={"catalog": catalog})


def test_the_gates_name_their_setting_and_a_text_can_be_tried(open_tab, stack):
    page = open_tab(f"{stack.url}/#intents")
    expect(page.get_by_role("row", name="stream")).to_contain_text('intent_mode = "rules"')
    expect(page.get_by_label("Path")).to_have_value("stream")
    submit(page, "Text", "fix the bug in this python function")
    expect(page.locator(".candidates li").first).to_contain_text("coding")
    expect(page.locator(".result")).to_contain_text("coding: python")


def test_settings_switch_the_routing_mode_and_the_widget(open_tab, stack):
    page = open_tab(f"{stack.url}/#settings")
    expect(page.get_by_label("Routed")).to_be_checked()
    expect(page.locator("emotion-monitor .badge")).to_be_visible()
    try:
        with page.expect_response(lambda response: response.request.method == "PUT"):
            page.get_by_role("radio", name="Native").check()
        assert stack.http.get("/v1/routing").json() == {"mode": "native"}
        page.get_by_role("radio", name="Hidden").check()
        expect(page.locator("emotion-monitor .badge")).to_be_hidden()
    finally:
        stack.http.put("/v1/routing", json={"mode": "routed"})
        stack.http.put("/v1/widget", json={"visible": True})
    expect(page.get_by_label("Routed")).to_be_checked()


def test_every_page_speaks_chinese_and_fits_a_phone(open_tab, stack):
    say(stack, new_session("长" * 200), "我很开心！")
    page = open_tab(stack.url, locale="zh-CN", viewport={"width": 375, "height": 700})
    loaded = {
        "会话": ".mood-now",
        "目录": "tbody",
        "意图": "tbody",
        "模型": ".model",
        "设置": "pre",
    }
    for name, part in loaded.items():
        go(page, name)
        expect(page).to_have_title(f"{name} · turnstream")
        expect(page.locator(part).first).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= 375, name

    page.get_by_role("button", name="浅色或深色").click()
    page.get_by_role("button", name="English").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Settings")
    expect(page.locator("body")).to_have_css("background-color", "rgb(15, 18, 24)")


def test_an_empty_deployment_says_what_to_do_next(open_tab, settings):
    with Gateway(settings) as gateway:
        page = open_tab(gateway.url, failing=True)
        expect(page.get_by_role("status")).to_contain_text("Not ready")
        for name, advice in {
            "Sessions": "turnstream connect",
            "Catalogue": "turnstream catalog sync",
            "Intents": "no intent worker is running",
            "Models": "turnstream worker emotion",
        }.items():
            go(page, name)
            expect(page.get_by_role("main")).to_contain_text(advice)
        submit(page, "Text", "Hello")
        expect(page.get_by_role("alert")).to_contain_text("no emotion worker has a model")


def test_a_model_is_downloaded_chosen_tried_and_deleted(open_tab, settings, tmp_path, monkeypatch):
    disk, builtin = tmp_path / "models", builtin_folder(settings.model_dir)
    disk.mkdir()
    (disk / builtin.name).symlink_to(builtin)
    with ExitStack() as running:
        hub = running.enter_context(ModelHub())
        hub.repositories[PRESETS["horizon-base"].source] = word_classifier(
            tmp_path / "served",
            labels_of(load_profile("go-emotions-28")),
            "onnx/model_quantized.onnx",
        )
        for name, value in hub.environment(tmp_path / "cache").items():
            monkeypatch.setenv(name, value)
        running.enter_context(process(settings, "worker", "emotion", model_dir=disk))
        page = open_tab(f"{running.enter_context(Gateway(settings)).url}/#models")
        running.callback(page.close)
        first, base = (page.get_by_label(id, exact=True) for id in ("builtin", "horizon-base"))
        expect(first).to_contain_text("in use")
        expect(first.get_by_role("button")).to_have_count(0)
        expect(page.get_by_label("legacy-tabularisai")).to_contain_text("non-commercial")

        hub.flowing.clear()
        base.get_by_role("button", name="Download").click()
        expect(base.locator(".gauge")).to_be_visible()
        hub.flowing.set()
        base.get_by_role("button", name="Use").click()
        expect(base).to_contain_text("in use")
        submit(page, "Text", "anger")
        expect(page.locator(".result .dominant")).to_contain_text("Angry")
        expect(page.locator(".result").first).to_contain_text("horizon-base")

        page.once("dialog", lambda dialog: dialog.accept())
        base.get_by_role("button", name="Delete").click()
        expect(first).to_contain_text("in use")
        submit(page, "Repository", "nobody/nothing")
        expect(page.get_by_label("nobody/nothing").locator(".notice.bad")).to_be_visible()
