"""The console never claims what is not so, whatever is down."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.browser import (
    ANGRY,
    PHONE,
    Gateway,
    address,
    go,
    paused,
    post,
    say,
    submit,
    until,
)
from tests.support.redis_server import RedisServer
from tests.support.running import environment, process
from tests.support.skill_files import EXAMPLES
from turnstream.console.sign_in import sign_in_link
from turnstream.log.keys import Keys
from turnstream.settings import Settings

KEYS = Keys("ts")


@pytest.fixture(scope="module")
def redis(tmp_path_factory):
    with RedisServer(tmp_path_factory.mktemp("redis")) as redis:
        yield redis


@pytest.fixture(scope="module")
def settings(redis, tmp_path_factory):
    return Settings(redis_url=redis.url, partitions=4, home=tmp_path_factory.mktemp("home"))


@pytest.fixture(scope="module")
def shared_gateway(settings):
    with Gateway(settings) as gateway:
        yield gateway


@pytest.fixture
def gateway(shared_gateway, redis):
    """With an empty Redis, and no worker."""
    redis.redis.flushall()
    return shared_gateway


def verdict(page):
    return page.get_by_role("status").locator("strong")


def test_an_empty_deployment_says_what_to_do_next(open_tab, gateway):
    page = open_tab(gateway.url, failing=True)
    expect(verdict(page)).to_have_text("Not ready")
    for name, advice in {
        "Overview": "turnstream connect",
        "Sessions": "turnstream connect",
        "Catalogue": "turnstream catalog sync",
        "Intents": "no intent worker is running",
        "Models": "turnstream worker emotion",
    }.items():
        go(page, name)
        expect(page).to_have_title(f"{name} · turnstream")
        expect(page.get_by_role("main")).to_contain_text(advice)
    submit(page, "Text", "Hello")
    expect(page.get_by_role("alert")).to_contain_text("no emotion worker has a model")


def test_the_empty_pages_curl_works_on_a_protected_gateway(open_tab, gateway, settings):
    with Gateway(settings, token="sesame") as protected:
        page = open_tab(sign_in_link(protected.url, "sesame"))
        line = page.locator("pre", has_text="curl").inner_text()
        page.close()
        variables = environment(settings, token="sesame", port=protected.url.rpartition(":")[2])
        variables["PATH"] = f"{Path(sys.executable).parent}:{variables['PATH']}"
        reply = subprocess.check_output(["sh", "-c", line], env=variables)
    assert "turn" in json.loads(reply)


def test_with_no_worker_it_does_not_say_that_nothing_is_alike(open_tab, gateway):
    post(gateway, "catalog", source="test", skills=[{"name": "a"}, {"name": "b"}])
    page = open_tab(address(gateway, "catalog", catalog="default", tab="confused"))
    expect(page.get_by_text("Likeness is not known for 2 items")).to_be_visible()
    expect(page.get_by_text("Nothing is confused")).to_have_count(0)


@pytest.mark.parametrize("viewport", [PHONE, {"width": 1280, "height": 800}])
def test_every_reason_and_dead_letter_can_be_read_whole(open_tab, gateway, redis, viewport):
    redis.redis.xadd(KEYS.partition(0).dead("turns"), {"reason": "unreadable"})
    page = open_tab(gateway.url, viewport=viewport)
    reasons = page.get_by_role("status").get_by_role("listitem")
    expect(reasons).to_contain_text(["worker emotion", "worker intent", "1 dead letter"])
    for reason in reasons.all():
        expect(reason).to_be_in_viewport(ratio=1)
        assert reason.evaluate("li => li.scrollWidth <= li.clientWidth")
    page.get_by_role("link", name="Settings").focus()
    page.keyboard.press("Tab")
    expect(page.get_by_role("status").get_by_role("list")).to_be_focused()


def test_it_tells_a_start_a_blocked_session_a_full_redis_and_a_stop(
    open_tab, gateway, settings, redis
):
    first = open_tab(address(gateway, "models"), failing=True)
    with process(settings, "up", "--port", 0, "--skills", EXAMPLES):
        expect(verdict(first)).to_have_text("Starting")
        seen = set()
        until(lambda: seen.add(word := verdict(first).inner_text()) or word == "Ready")
        assert seen <= {"Starting", "Ready"}
        windows = [first, first.context.new_page(), first.context.new_page()]
        for number, window in enumerate(windows):
            window.goto(address(gateway, "sessions", id=number))
        expect(verdict(first)).to_have_text("Ready")

        inbox = KEYS.partition(0).inbox("turns")
        newer = redis.redis.xadd(inbox, {"data": '{"v": 2, "type": "new", "session_id": "s"}'})
        expect(first.locator(".health[data-tone=warn]")).to_contain_text("event of version 2")
        redis.redis.xdel(inbox, newer)

        redis.redis.config_set("maxmemory", 1)
        try:
            expect(first.get_by_role("status")).to_contain_text("memory")
            expect(verdict(first)).to_have_text("Not ready")
        finally:
            redis.redis.config_set("maxmemory", 0)
        for window in windows:
            expect(verdict(window)).to_have_text("Ready")
    for window in windows:
        expect(window.get_by_role("status")).to_contain_text("no emotion worker is running")


def test_a_gateway_that_hangs_is_a_warning(open_tab, gateway):
    page = open_tab(gateway.url, failing=True)
    expect(verdict(page)).to_have_text("Not ready")
    with paused(gateway.process):
        expect(verdict(page)).to_have_text("Down")
        expect(page.get_by_role("status")).to_contain_text("does not answer in time")
    expect(verdict(page)).to_have_text("Not ready")


def test_a_setting_that_could_not_be_saved_goes_back_and_says_so(open_tab, gateway):
    page = open_tab(address(gateway, "settings"), failing=True)
    native, errors = page.locator(".choice", has_text="Native"), page.get_by_role("alert")
    expect(page.get_by_label("Routed")).to_be_checked()
    with gateway.stopped():
        native.click()
        expect(native).to_contain_text("not saved")
        expect(page.get_by_role("radio", name="Routed")).to_be_checked()
        expect(errors.first).to_contain_text("does not answer")
    expect(errors).to_have_count(0)

    with page.expect_response(lambda response: response.request.method == "PUT"):
        native.click()
    expect(native).not_to_contain_text("not saved")
    assert gateway.http.get("/v1/routing").json() == {"mode": "native"}
    expect(page.locator("emotion-monitor .badge")).to_be_visible()
    page.get_by_role("radio", name="Hidden").check()
    expect(page.locator("emotion-monitor .badge")).to_be_hidden()


def test_its_own_widget_shows_no_other_sessions_trouble_while_redis_stalls(
    open_tab, gateway, settings, redis
):
    with process(settings, "worker", "emotion"):
        say(gateway, "sad", ANGRY, role="user")
        say(gateway, "glad", "我很开心！")
    page = open_tab(address(gateway, "sessions", id="sad"), failing=True)
    badge = page.locator("emotion-monitor .badge")
    expect(badge).to_contain_text("Troubled")
    with paused(redis.process):
        page.goto(address(gateway, "sessions", id="glad"))
        expect(badge).to_contain_text("Offline")
    expect(badge).to_contain_text("Fine")
