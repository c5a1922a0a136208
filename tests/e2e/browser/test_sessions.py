"""The overview, the list of sessions, and one session."""

import re
import time
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from tests.support.browser import HOSTILE, address, new_session, post, say, until

DAY_MS = 86_400_000
SLOW = "my postgres query is slow"
ANGRY = "This is useless and I am furious. Let me talk to a human!"


@pytest.fixture(scope="module")
def agent(stack):
    """It has had 60 calm sessions, and two days ago a bad one."""
    agent, then = new_session("agent"), int(time.time() * 1000) - 2 * DAY_MS
    for number in range(60):
        post(stack, "turns", session_id=f"{agent}-calm-{number}", text="Done.", agent_id=agent)
    bad = {"session_id": f"{agent}-bad", "agent_id": agent, "user_id": "ana", "occurred": then}
    post(stack, "intent", text="fix the bug in this python function", **bad)
    post(stack, "load", name="slow-query", **bad)
    post(stack, "turns?wait=true", text=ANGRY, role="user", tags=["prod"], **bad)
    post(stack, "turns?wait=true", text="我很开心！", **bad)

    def all_are_counted():
        days = stack.http.get("/v1/report", params={"agent_id": agent}).json()["days"]
        return sum(day["sessions"] for day in days) == 61

    until(all_are_counted)
    return agent


def listed(page):
    return page.locator(".session-link bdi")


def turn(page, number):
    return page.get_by_role("listitem", name=f"Turn {number}", exact=True)


def test_the_overview_comes_first_and_each_finding_leads_to_its_sessions(open_tab, stack, agent):
    page = open_tab(stack.url)
    expect(page.get_by_role("heading", level=1)).to_have_text("Overview")
    for plot, name in (
        (page.get_by_role("group", name="Sessions by day"), ": 1 session, 1 troubled"),
        (page.get_by_role("group", name="Share troubled by day"), ": 1 session, 1 troubled"),
        (page.locator(".ranking"), "coding 1 / 1"),
        (page.locator(".ranking"), "slow-query 1 / 1"),
    ):
        page.goto(address(stack, "overview", agent_id=agent))
        expect(page.locator(".figure").first).to_have_text("Sessions61")
        plot.get_by_role("link", name=name).click()
        expect(page).to_have_title("Sessions · turnstream")
        expect(listed(page)).to_have_text([f"{agent}-bad"])


def test_the_list_pages_and_filters_and_keeps_both_in_the_address(open_tab, stack, agent):
    page = open_tab(address(stack, "sessions"))
    page.get_by_label("Agent", exact=True).fill(agent)
    expect(page).to_have_url(re.compile(f"agent_id={agent}"))
    expect(page.locator(".pager")).to_contain_text("50 sessions · more follow")
    page.get_by_role("button", name="Next").click()
    expect(listed(page)).to_have_count(11)
    page.reload()
    expect(listed(page).last).to_have_text(f"{agent}-bad")
    expect(page.get_by_label("Agent", exact=True)).to_have_value(agent)
    faces = page.locator("tbody tr").last.get_by_role("img")
    expect(faces).to_have_text(["😠", "😊"])
    page.get_by_role("button", name="Previous").click()
    expect(listed(page)).to_have_count(50)

    for label, part in (("Part of an id", "-ba"), ("User", "ana"), ("Tag", "prod")):
        page.get_by_label(label, exact=True).fill(part)
        expect(listed(page)).to_have_text([f"{agent}-bad"])
        expect(page.get_by_label(label, exact=True)).to_be_focused()
        page.get_by_label(label, exact=True).clear()
        expect(listed(page)).to_have_count(50)
    page.get_by_label("To (UTC)").fill(time.strftime("%F", time.gmtime(time.time() - 86400)))
    expect(listed(page)).to_have_text([f"{agent}-bad"])

    page.goto(address(stack, "sessions", agent_id=agent))
    page.get_by_role("link", name="Troubled", exact=True).click()
    page.get_by_role("link", name=f"{agent}-bad").click()
    page.get_by_role("link", name="← Sessions").click()
    expect(listed(page)).to_have_text([f"{agent}-bad"])


def test_a_session_shows_each_turn_together_as_it_happens(open_tab, stack):
    session = new_session(HOSTILE)
    page = open_tab(address(stack, "sessions", id=session), viewport={"width": 900, "height": 800})
    expect(page.get_by_text("This session has no record")).to_be_visible()

    first = {
        "session_id": session,
        "turn": post(stack, "prompt", session_id=session, text=SLOW)["turn"],
    }
    post(stack, "load", name="slow-query", **first)
    for _ in range(2):
        post(stack, "use", name="slow-query", ok=False, **first)
    post(stack, "prompt", session_id=session, text="I want to talk to a human.")
    post(stack, "turns", text="I am so sad.", **first)
    lines = ["User", "Intent", "Suggestedslow-query", "Loadslow-query"]
    lines += ["Useslow-queryfailed"] * 2 + ["ReplySad"]
    expect(turn(page, 1).get_by_role("listitem")).to_contain_text(lines)
    expect(turn(page, 1).get_by_text("12 characters")).to_be_visible()
    expect(turn(page, 2).locator(".signal")).to_have_text("wants a human")
    expect(page.locator(".trouble")).to_contain_text(re.compile("Troubled.*wants a human"))
    expect(page.locator(".figure").last).to_have_text("Failed uses2")
    expect(page.get_by_label("Assistant's mood").locator(".mood-now")).to_contain_text("Sad")
    expect(page.get_by_role("heading", level=1)).to_have_text(session)
    expect(page.locator("main img, main b")).to_have_count(0)

    stack.http.delete(f"/v1/sessions/{quote(session, safe='')}").raise_for_status()
    expect(page.get_by_text("This session has no record")).to_be_visible()
    expect(page.locator(".turn")).to_have_count(0)


def test_with_no_turn_ids_an_intent_joins_its_user_turn_from_either_side(open_tab, stack):
    session = new_session()
    post(stack, "intent", session_id=session, text="fix the bug in this python function")
    say(stack, session, "Fix it.", role="user")
    say(stack, session, "Done.")
    say(stack, session, "Mail it.", role="user")
    post(stack, "intent", session_id=session, text="send an email to my manager")
    page = open_tab(address(stack, "sessions", id=session))
    expect(turn(page, 1).get_by_role("listitem")).to_contain_text(["User", "coding", "Reply"])
    expect(turn(page, 2).get_by_role("listitem")).to_contain_text(["User", "mail"])
    expect(page.locator(".turn")).to_have_count(2)


def test_earlier_turns_can_be_loaded_and_the_worst_jumped_to(open_tab, stack):
    session = new_session()
    for number in range(1, 216):
        text = ANGRY if number == 2 else "Go on."
        post(stack, "turns", session_id=session, text=text, role="user", turn=f"t{number}")
    say(stack, session, "Done.", turn="t215")
    page = open_tab(address(stack, "sessions", id=session))
    expect(page.locator(".turn h3").last).to_have_text("Turn 18")
    page.get_by_role("button", name="Load earlier turns").click()
    expect(page.locator(".turn h3")).to_have_text([f"Turn {n}" for n in range(215, 0, -1)])
    expect(page.get_by_role("button", name="Load earlier turns")).to_have_count(0)

    page.reload()
    page.get_by_role("button", name="Jump to the worst turn").click()
    expect(turn(page, 2)).to_be_focused()
    expect(turn(page, 2)).to_be_in_viewport()


@pytest.mark.parametrize("route", ["prompt", "search"])
def test_a_turns_skill_can_be_corrected(open_tab, stack, route):
    session, request = new_session(), "tidy the zebra ledger of postgres queries"
    post(stack, route, session_id=session, **{"text" if route == "prompt" else "query": request})
    page = open_tab(address(stack, "sessions", id=session))
    try:
        page.get_by_role("button", name="Correct the skill").click()
        page.get_by_label("The right skill or tool").fill("release-notes")
        page.get_by_label("The wrong one").select_option("slow-query")
        if route == "search":
            page.get_by_label("What the user asked").fill(request)
        page.get_by_role("button", name="Send the correction").click()
        expect(turn(page, 1)).to_contain_text("right: release-noteswrong: slow-query")
        found = post(stack, "search", query=request, trial=True)
        assert found["matches"][0]["key"] == "release-notes"
    finally:
        stack.http.delete(f"/v1/sessions/{session}")
    until(lambda: "slow-query" in post(stack, "search", query=request, trial=True)["text"])
