"""Correcting a turn's skill, and what becomes of corrections."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import ANGRY, address, new_session, post, say, turn, until

REQUEST = "tidy the zebra ledger of postgres queries"
RIGHT = "The right skill or tool"


@pytest.fixture
def session(stack):
    yield (session := new_session())
    stack.http.delete(f"/v1/sessions/{session}")
    until(lambda: "slow-query" in post(stack, "search", query=REQUEST, trial=True)["text"])


def stored(stack, session):
    return stack.http.get("/v1/feedback", params={"session_id": session}).json()["corrections"]


def test_from_the_worst_turn_the_request_is_corrected_once_and_withdrawn(open_tab, stack, session):
    for number, text in enumerate((REQUEST, ANGRY), 1):
        post(stack, "prompt", session_id=session, text=text, turn=number)
        say(stack, session, "Done.", turn=number)
    page = open_tab(address(stack, "sessions", id=session), failing=True)
    page.get_by_role("button", name="Jump to the worst turn").click()
    page.locator(".turn:focus").get_by_role("button", name="Correct the skill").click()
    expect(page.get_by_role("dialog").get_by_role("heading")).to_have_text("Turn 1")

    send = page.get_by_role("button", name="Send the correction")
    page.get_by_label(RIGHT).fill("release-ntoes")
    send.click()
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("release-notes")
    expect(page.get_by_label("What the user asked")).to_be_hidden()

    page.get_by_label(RIGHT).fill("release-notes")
    page.get_by_label("The wrong one").select_option("slow-query")
    sent = []
    page.on("request", lambda request: request.method == "POST" and sent.append(request))
    send.dblclick()
    expect(turn(page, 1)).to_contain_text("Correctedright: release-noteswrong: slow-query")
    assert (len(sent), [each["turn"] for each in stored(stack, session)]) == (1, [1])
    assert post(stack, "search", query=REQUEST, trial=True)["matches"][0]["key"] == "release-notes"

    page.get_by_role("button", name="Withdraw").click()
    expect(turn(page, 1)).to_contain_text("withdrawn")
    expect(page.locator(".timeline")).not_to_contain_text("Corrected")


def test_a_turn_with_no_id_is_corrected_by_its_text_and_may_be_replaced(open_tab, stack, session):
    post(stack, "search", session_id=session, query=REQUEST)
    page = open_tab(address(stack, "sessions", id=session))
    page.get_by_role("button", name="Correct the skill").click()
    page.get_by_label(RIGHT).fill("release-notes")
    page.get_by_label("What the user asked").fill(REQUEST)
    page.keyboard.press("Enter")
    expect(turn(page, 1)).to_contain_text("Correctedright: release-notes")

    post(stack, "feedback", session_id=session, text=REQUEST, not_skill="release-notes")
    expect(turn(page, 1)).to_contain_text("replaced by a later oneright: release-notes")


def test_every_correction_is_one_row_with_its_true_state(open_tab, stack, session):
    catalog, skills = new_session(), [{"name": name, "description": name} for name in "abc"]
    post(stack, "catalog", catalog=catalog, source="test", skills=skills)
    about = {"session_id": session, "catalog": catalog}
    post(stack, "feedback", text="the first of all", skill="c", **about)
    for number in range(50):
        post(stack, "feedback", text=f"case {number}", skill="a", not_skill="b", **about)
    post(stack, "catalog", catalog=catalog, source="test", skills=skills[:2])
    try:
        page = open_tab(address(stack, "corrections"))
        rows = page.locator("tbody tr", has_text=catalog)
        expect(rows.first).to_contain_text(f"right: awrong: b{catalog}in force")
        page.get_by_role("button", name="Next").click()
        expect(rows).to_contain_text([f"right: c{catalog}its intent or item is gone"])
        page.get_by_role("button", name="Previous").click()
        expect(rows).to_have_count(50)
        rows.first.get_by_role("button", name="Withdraw").dblclick(delay=150)
        expect(rows.last).to_contain_text("right: c")
        assert len(stored(stack, session)) == 50
        page.close()
    finally:
        stack.http.delete("/v1/catalog", params={"catalog": catalog})
