"""One session's page."""

import re
import time
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from tests.support.browser import (
    ANGRY,
    HOSTILE,
    PHONE,
    SLOW,
    Gateway,
    address,
    new_session,
    post,
    say,
    turn,
)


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
    expect(page.get_by_label("Assistant's mood").locator(".mood-now")).to_contain_text(
        re.compile("sad", re.I)
    )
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


def test_new_records_move_neither_the_focus_nor_the_text_being_read(open_tab, stack):
    session = new_session()
    for number in range(1, 21):
        post(stack, "search", session_id=session, query=SLOW, turn=number)
    page = open_tab(address(stack, "sessions", id=session))
    link = turn(page, 10).get_by_role("link", name="slow-query")
    link.focus()
    link.evaluate("link => link.scrollIntoView({block: 'center'})")
    node, place = link.element_handle(), link.bounding_box()["y"]
    say(stack, session, ANGRY, role="user", turn=21)
    say(stack, session, "Done.", turn=20)
    expect(turn(page, 20)).to_contain_text("Reply")
    assert node.evaluate("link => link === document.activeElement")
    assert link.bounding_box()["y"] == pytest.approx(place, abs=1)


def test_a_click_counts_although_a_record_arrives_during_it(open_tab, stack):
    post(stack, "search", session_id=(session := new_session()), query=SLOW, turn=1)
    say(stack, session, "Done.", turn=1)
    page = open_tab(address(stack, "sessions", id=session))
    page.clock.install()
    page.get_by_role("button", name="Correct the skill").hover()
    page.clock.pause_at(time.time() + 5)
    page.mouse.down()
    say(stack, session, ANGRY, role="user", turn=2)
    expect(page.locator("emotion-monitor .badge")).to_contain_text("Troubled")
    page.mouse.up()
    page.clock.resume()
    expect(page.get_by_role("dialog")).to_contain_text("Turn 1")
    expect(page.locator(".turn")).to_have_count(2)


def test_a_session_that_went_badly_long_ago_neither_smiles_nor_is_live(open_tab, stack):
    session, then = new_session(), int((time.time() - 326.5 * 86400) * 1000)
    for number in range(6):
        say(stack, session, "Open the file.", role="user", turn=number, occurred=then)
    say(stack, session, ANGRY, role="user", turn=6, occurred=then)
    say(stack, session, "我很开心！", turn=6, occurred=then)
    page = open_tab(address(stack, "sessions", id=session), viewport=PHONE)
    expect(page.locator(".session-head .tag")).to_have_text("Last active 326 days ago")
    expect(page.locator("emotion-monitor .badge")).to_have_text("Session🚨Troubled")
    expect(page.locator(".trouble")).to_be_in_viewport()
    expect(page.locator(".mood-now").first).to_have_text("User's moodMostly neutral, partly angry")
    tops = [page.locator(part).last.bounding_box()["y"] for part in (".mood", ".timeline")]
    assert tops == sorted(tops)


def test_a_turn_shows_its_calls_interruption_and_rating_and_a_reviewer_rates(open_tab, stack):
    session = new_session()
    calls = [{"tool": "Bash", "outcome": each} for each in ("ok", "error", "rejected")]
    say(stack, session, "", turn=1, calls=calls, interrupted=True)
    post(stack, "ratings", session_id=session, turn=1, rating="bad")
    page = open_tab(address(stack, "sessions", id=session))
    lines = ["CallsBash × 3, 1 failed, 1 refused", "interrupted", "rated bad by the user"]
    expect(turn(page, 1).get_by_role("listitem")).to_contain_text(lines)
    page.get_by_role("button", name="Went well").click()
    expect(page.get_by_role("button", pressed=True)).to_have_text("Went well")
    ratings = stack.http.get(f"/v1/sessions/{session}").json()["trouble"]["ratings"]
    assert ratings == {"user": "bad", "reviewer": "good"}


def test_a_session_leads_to_the_conversation_itself(open_tab, stack):
    say(stack, session := new_session(), "Done.", host="claude-code", tags=["project:shop"])
    with Gateway(stack.settings, session_url="https://desk.example.com/{session_id}") as gateway:
        page = open_tab(address(gateway, "sessions", id=session))
        link = page.get_by_role("link", name="Open the conversation")
        expect(link).to_have_attribute("href", f"https://desk.example.com/{session}")
        expect(page.locator(".source")).to_contain_text("Projectshop")
        expect(page.locator(".source code")).to_contain_text(f"claude --resume {session}")
        page.close()
