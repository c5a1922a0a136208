"""The intents page, with a worker whose `chat` path is open to a scripted LLM."""

from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from tests.support.browser import Gateway, address, new_session, post, submit, until
from tests.support.llm import Fail, Say, ScriptedLlm
from tests.support.running import process
from turnstream.settings import Settings

INTENTS = {
    "refund": {"keywords": ["refund"], "hints": ["receipt"], "exclude": ["tax refund"]},
    "delivery": {"keywords": ["parcel"]},
}


@pytest.fixture(scope="module")
def llm():
    with ScriptedLlm(Say('{"intent": "refund"}')) as llm:
        yield llm


@pytest.fixture(scope="module")
def gateway(redis_server, llm, tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    settings = Settings(
        redis_url=redis_server.url, namespace=new_session(), partitions=4, home=home
    )
    more = {"intent_mode": "llm", "llm_base_url": llm.url, "llm_model": "flash"}
    more |= {"intent_timeout": 30, "intent_llm_timeout": 30}
    more |= {"intent_llm_paths": '{"sampled": false}', "intent_shadow_rate": 1}
    with ExitStack() as running:
        running.enter_context(process(settings, "worker", "intent", **more))
        yield running.enter_context(Gateway(settings, **more))


def sync(gateway, intents):
    gateway.http.put("/v1/intents", json={"intents": intents}).raise_for_status()

    def is_loaded():
        reasons = gateway.http.get("/v1/status").json()["waiting_for"]
        return not any("intent" in reason for reason in reasons)

    until(is_loaded)


@pytest.fixture
def page(open_tab, gateway):
    sync(gateway, INTENTS)
    page = open_tab(address(gateway, "intents"))
    expect(page.get_by_label("Path")).to_have_value("stream")
    return page


def test_failed_shadow_calls_are_shown_with_their_reasons(page, gateway, llm):
    def samples():
        gates = gateway.http.get("/v1/intent/gates").json()["paths"]
        return next(gate["shadow"] or {} for gate in gates if gate["path"] == "sampled").get(
            "samples"
        )

    for count, step in enumerate([Fail(401), Say("no idea"), Say('{"intent": "refund"}')], 1):
        llm.script(step)
        post(gateway, "intent", text=f"refund number {count}", path="sampled")
        until(lambda count=count: samples() == count)
    row = page.get_by_role("row", name="sampled")
    for part in (
        "2 of 3 shadow calls failed. Of 1 answer, 0% differed",
        "the LLM failed × 1",
        "the LLM's answer was unusable × 1",
        "this path is closed to the LLM × 3",
        "intent_llm_paths",
    ):
        expect(row).to_contain_text(part)


def test_an_llm_that_overrules_the_rules_is_shown_beside_them(page, llm):
    llm.script(Say('{"intent": null, "confidence": 0.9}'))
    page.get_by_label("Path").select_option("chat")
    submit(page, "Text", "a refund, please")
    expect(page.locator(".result h3")).to_have_text("The LLM chose no intent")
    expect(page.locator(".overruled")).to_contain_text("said refund")
    expect(page.locator(".advice")).to_have_count(0)


@pytest.mark.parametrize(
    ("text", "rule", "advice"),
    [
        ("my tax refund", "excluderefund: tax refund", "take it out of that intent's exclude"),
        ("the receipt", "hintrefund: receipt", "make it a keyword"),
    ],
)
def test_an_exclude_and_a_hint_are_marked_with_advice_that_works(page, text, rule, advice):
    submit(page, "Text", text)
    expect(page.locator(".rules")).to_contain_text(rule)
    expect(page.locator(".advice")).to_contain_text([advice])
    expect(page.locator(".advice")).to_have_count(1)
    expect(page.get_by_label("Text", exact=True)).to_be_focused()


def test_just_after_a_sync_the_rule_is_the_one_that_fired(page, gateway):
    old = gateway.http.get("/v1/intents").json()
    page.route("**/v1/intents", lambda route: route.fulfill(json=old))
    sync(gateway, {"refund": {"keywords": ["money back"]}})
    submit(page, "Text", "I want my money back")
    expect(page.locator(".rules li")).to_have_text(["keywordrefund: money back"])


def test_an_intent_is_corrected_and_the_correction_withdrawn(page, gateway):
    def answer():
        return post(gateway, "intent", text="refund my lost box")["intent"]

    submit(page, "Text", "refund my lost box")
    expect(page.locator(".candidates li").first).to_contain_text("refund")
    page.get_by_label("The right intent").select_option("delivery")
    page.get_by_role("button", name="Correct").dblclick(delay=150)
    expect(page.locator(".correction")).to_contain_text("Corrected to delivery")
    until(lambda: answer() == "delivery")
    assert gateway.http.get("/v1/feedback").json()["total"] == 1
    page.get_by_role("button", name="Withdraw").click()
    expect(page.locator(".correction .tag")).to_have_text("Withdrawn")
    until(lambda: answer() == "refund")
