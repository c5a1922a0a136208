"""The overview, and the list of sessions that its rows lead to."""

import re
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from playwright.sync_api import expect

from tests.support.browser import ANGRY, PHONE, SLOW, address, new_session, post, say, until

CODING = "fix the bug in this python function"


def report_of(stack, agent, **query):
    return stack.http.get("/v1/report", params={"agent_id": agent, **query}).json()


@pytest.fixture(scope="module")
def days_ago(stack):
    zone = ZoneInfo(stack.http.get("/v1/report").json()["timezone"])
    noon = datetime.now(zone).replace(hour=12)
    return lambda days: noon - timedelta(days=days)


@pytest.fixture(scope="module")
def agent(stack, days_ago):
    """It has had 60 calm sessions, a bad one two days ago, and one long before."""
    agent = new_session("agent")

    def session(name, days, **more):
        occurred = int(days_ago(days).timestamp() * 1000)
        return {"session_id": f"{agent}-{name}", "agent_id": agent, "occurred": occurred, **more}

    for number in range(60):
        post(stack, "turns", session_id=f"{agent}-calm-{number}", text="Done.", agent_id=agent)
    for name, days in (("plain", 1), ("old", 100)):
        post(stack, "turns", text="Paris.", role="user", turn=1, **session(name, days))
    bad = session("bad", 2, user_id="ana", tags=["prod"], turn=1)
    post(stack, "turns?wait=true", text=CODING, role="user", **bad)
    post(stack, "intent", text=CODING, **bad)
    post(stack, "search", query=SLOW, **bad)
    post(stack, "load", name="slow-query", **bad)
    calls = [{"tool": "psql"}, {"tool": "psql", "outcome": "error"}]
    post(stack, "turns?wait=true", text="我很开心！", calls=calls, **bad)
    post(stack, "turns?wait=true", text=ANGRY, role="user", **bad | {"turn": 2})
    until(lambda: report_of(stack, agent, days=200)["totals"]["sessions"] == 63)
    return agent


def listed(page):
    return page.locator(".session-link bdi")


def card(page, title):
    return page.locator(".card", has=page.get_by_role("heading", name=title))


def test_the_overview_leads_with_the_reports_pushback_and_names_its_zone(open_tab, stack, agent):
    report, page = report_of(stack, agent), open_tab(address(stack, "overview", agent_id=agent))
    totals = report["totals"]
    low, high = (round(100 * end) for end in totals["interval"])
    rate = round(100 * totals["pushback"] / totals["requests"])
    assert rate
    expect(page.locator(".figure").first).to_contain_text(f"Pushback{rate}%{low}%–{high}%")
    expect(page.locator(".figure").nth(2)).to_have_text("Sessions620 before")
    expect(page.locator(".days")).to_contain_text(f"in {report['timezone']}, beside")
    expect(card(page, "Tool errors").get_by_role("listitem")).to_have_text("psql1 / 250%")


def test_each_row_and_column_opens_the_sessions_that_it_counted(open_tab, stack, agent):
    page = open_tab(address(stack, "overview", agent_id=agent))
    for title, name in (
        ("Pushback over time", "1 of 2 requests"),
        ("Sessions over time", ": 1 session, 1 troubled"),
        ("by intent", "coding"),
        ("by skill", "slow-query"),
        ("by tag", "prod"),
        ("by agent", "1 / 3"),
        ("by tool", "psql"),
        ("Tool errors", "psql"),
        ("Signs of trouble", "wants a human"),
    ):
        card(page, title).get_by_role("link", name=name).click()
        expect(listed(page)).to_have_text([f"{agent}-bad"])
        expect(page).to_have_title("Sessions · turnstream")
        page.go_back()
    card(page, "by intent").get_by_role("link", name="no intent").click()
    expect(listed(page)).to_have_text([f"{agent}-plain"])


def test_any_days_can_be_chosen_and_empty_ones_point_to_older_sessions(
    open_tab, stack, agent, days_ago
):
    page = open_tab(address(stack, "overview", agent_id=agent))
    expect(page.locator(".days")).to_be_visible()
    page.get_by_label("From").fill(f"{days_ago(40):%F}")
    expect(page.get_by_role("link", name="7 days")).not_to_have_attribute("aria-current", "true")
    page.get_by_label("To", exact=True).fill(f"{days_ago(30):%F}")
    expect(page.get_by_text("No sessions in these days")).to_be_visible()
    page.get_by_role("link", name="Show their last 30 days").click()
    expect(page.locator(".figure").nth(2)).to_contain_text("Sessions10 before")
    assert f"until={date.isoformat(days_ago(99))}" in page.url


def test_the_picker_offers_every_agent_after_a_reload(open_tab, stack, agent):
    say(stack, new_session(), "Done.", agent_id=(other := new_session("agent")))
    page = open_tab(address(stack, "overview", agent_id=agent))
    page.get_by_role("combobox", name="Agent").select_option(other)
    expect(page.locator(".figure").nth(2)).to_have_text("Sessions10 before")


def test_a_long_plot_is_one_stop_of_tab_and_a_finger_can_hit_it(open_tab, stack, agent):
    page = open_tab(address(stack, "overview", agent_id=agent, days=90), viewport=PHONE)
    pushback, sessions = (
        plot.get_by_role("link") for plot in map(page.locator(".plot").nth, (0, 1))
    )
    pushback.first.focus()
    page.keyboard.press("ArrowRight")
    expect(pushback.nth(1)).to_be_focused()
    page.keyboard.press("Tab")
    expect(sessions.first).to_be_focused()
    assert sessions.last.bounding_box()["width"] >= 24
    assert min(link.bounding_box()["height"] for link in page.locator("nav a").all()) >= 44
    sessions.last.click()
    expect(page.locator(".pager")).to_contain_text("50 sessions")


def test_the_list_pages_filters_and_sorts_and_keeps_all_in_the_address(
    open_tab, stack, agent, days_ago
):
    page = open_tab(address(stack, "sessions"))
    page.get_by_label("Agent", exact=True).fill(agent)
    expect(page).to_have_url(re.compile(f"agent_id={agent}"))
    expect(page.locator(".pager")).to_contain_text("50 sessions · more follow")
    page.get_by_role("button", name="Next").click()
    page.reload()
    expect(listed(page)).to_have_count(13)
    expect(page.get_by_label("Agent", exact=True)).to_have_value(agent)
    page.get_by_role("link", name="Worst first").click()
    expect(listed(page).first).to_have_text(f"{agent}-bad")

    page.get_by_label("Reason").select_option("wants_human")
    expect(listed(page)).to_have_text([f"{agent}-bad"])
    page.get_by_label("Reason").select_option("")
    page.get_by_label("To", exact=True).fill(f"{days_ago(3):%F}")
    expect(listed(page)).to_have_text([f"{agent}-old"])


def test_a_filter_forgives_case_spaces_and_part_of_a_name(open_tab, stack, agent):
    page = open_tab(address(stack, "sessions", agent_id=agent))
    for label, typed in (
        ("Part of an id", "-BAD "),
        ("User", "ana "),
        ("Tag", "PROD"),
        ("Intent", "Coding"),
        ("Skill", "slow"),
        ("Tool", " psq"),
    ):
        field = page.get_by_label(label, exact=True)
        field.fill(typed)
        expect(listed(page)).to_have_text([f"{agent}-bad"])
        expect(field).to_be_focused()
        field.clear()
        expect(listed(page)).to_have_count(50)


def test_next_comes_before_the_rows_and_back_returns_to_the_same_row(open_tab, stack, agent):
    page = open_tab(address(stack, "sessions", agent_id=agent))
    row = page.locator(".session-link").nth(40)
    page.locator(".session-link").first.focus()
    page.keyboard.press("Shift+Tab")
    expect(page.get_by_role("button", name="Next")).to_be_focused()
    for go_back in (page.go_back, page.get_by_role("link", name="← Sessions").click):
        row.evaluate("link => link.scrollIntoView({block: 'center'})")
        place = row.bounding_box()["y"]
        row.click()
        expect(page.locator(".turn")).to_have_count(1)
        go_back()
        expect(row).to_be_focused()
        assert row.bounding_box()["y"] == pytest.approx(place, abs=1)
