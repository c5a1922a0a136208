"""The catalogue page."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import HOSTILE, address, new_session, post, submit, until

ZEBRA = "<b>zebra</b>"
FILLERS = [{"name": f"filler-{n:02}", "description": f"Filler number {n}"} for n in range(55)]
SKILLS = [
    {
        "name": ZEBRA,
        "description": f"Count zebra stripes {HOSTILE}",
        "body": "Begin at the tail.",
        "resources": {"scripts/count.py": "print(1)"},
        "origin": "/skills/zebra/SKILL.md",
        "warning": "its description is cut",
    },
    {"name": "tune-db", "description": "Speed up a slow PostgreSQL query with an index"},
    {"name": "tune-sql", "description": "Speed up a slow SQL query with an index"},
]
TOOL = {
    "name": "feed",
    "description": "Feed an animal",
    "inputSchema": {
        "properties": {"food": {"type": "string", "description": "What it eats"}, "odd": True},
        "required": ["food"],
    },
}
SKIPPED = [{"origin": f"/skills/{n}.txt", "reason": "not a skill"} for n in range(60)]
SKIPPED.append({"origin": "/skills/z/SKILL.md", "reason": "not UTF-8", "kind": "unreadable"})


@pytest.fixture(scope="module")
def catalog(stack):
    catalog = new_session("<i>")
    items = {"skills": FILLERS + SKILLS, "tools": {"zoo": [TOOL]}, "skipped": SKIPPED}
    post(stack, "catalog", catalog=catalog, source="test", **items)
    until(lambda: stack.http.get("/v1/status").json()["ready"])
    found = post(stack, "search", catalog=catalog, query="tune-db")
    post(stack, "load", catalog=catalog, name="tune-sql", search_id=found["search_id"])
    post(stack, "use", catalog=catalog, name="tune-sql")
    post(stack, "use", catalog=catalog, name=ZEBRA, ok=False)
    yield catalog
    stack.http.delete("/v1/catalog", params={"catalog": catalog})


@pytest.fixture
def page(open_tab, stack, catalog):
    return open_tab(address(stack, "catalog", catalog=catalog))


@pytest.fixture
def totals(stack, catalog):
    return lambda: stack.http.get("/v1/catalog", params={"catalog": catalog}).json()["totals"]


def names(page):
    return page.locator("tbody .item-link")


def test_an_item_opens_without_counting_a_load(page, totals):
    before, sheet = totals(), page.get_by_role("dialog")
    page.get_by_role("searchbox").fill("zebra")
    page.get_by_role("link", name=ZEBRA).click()
    page.reload()
    for part in (HOSTILE, "/skills/zebra/SKILL.md", "Begin at the tail.", "scripts/count.py"):
        expect(sheet).to_contain_text(part)
    expect(page.locator("main img, main b, main i")).to_have_count(0)
    page.keyboard.press("Escape")
    expect(page).not_to_have_url(re.compile("item="))

    page.get_by_role("searchbox").fill("animal")
    page.get_by_role("link", name="feed").click()
    expect(sheet.get_by_role("row", name="food")).to_have_text("foodrequiredstringWhat it eats")
    assert totals() == before


def test_items_are_filtered_by_description_sorted_and_grouped(page):
    expect(page.locator("tbody tr").first.locator("td")).to_contain_text(
        ["tune-sql", "1", "1", "0"]
    )
    page.get_by_label("Order").select_option("failures")
    expect(names(page).first).to_have_text(ZEBRA)
    page.get_by_role("searchbox").fill("postgresql")
    expect(names(page)).to_have_text(["tune-db"])
    page.get_by_role("searchbox").fill("tune")
    page.get_by_role("link", name="Never loaded 1").click()
    expect(page).to_have_url(re.compile("containing=tune"))
    expect(names(page)).to_have_text(["tune-db"])
    page.get_by_role("link", name="Never found").click()
    expect(page.get_by_text("No such item")).to_be_visible()
    page.get_by_role("searchbox").fill("zebra")
    expect(page.get_by_role("link", name="With failures 1")).to_be_visible()
    expect(page.get_by_role("link", name="Never found 0")).to_be_visible()


def test_a_group_keeps_a_filter_whose_answer_has_not_come(page):
    group = page.get_by_role("link", name="Never loaded")
    expect(group).to_be_visible()
    page.route("**/v1/catalog?*", lambda route: None)
    page.get_by_role("searchbox").fill("tune")
    expect(group).to_have_attribute("href", re.compile("containing=tune"))


def test_the_items_that_are_taken_for_each_other_are_counted_paged_and_filtered(
    page, stack, catalog
):
    post(stack, "feedback", catalog=catalog, text="feed it", skill="feed", not_skill=ZEBRA)
    page.get_by_role("link", name="Taken for each other").click()
    cells = page.locator("tbody tr").first.locator("td")
    expect(cells).to_have_text(["tune-db", "tune-sql", re.compile(r"\d+%"), "1", "0"])
    total = stack.http.get("/v1/catalog/confusions", params={"catalog": catalog}).json()["total"]
    page.get_by_role("button", name="Next").click()
    expect(page.locator(".pager")).to_contain_text(f"51–100 / {total}")
    page.get_by_role("link", name="A skill and a tool").click()
    expect(cells).to_contain_text([ZEBRA, "mcp__zoo__feed", "0", "1"])


def test_an_item_shows_its_warning_its_broken_file_and_only_its_own_sessions(
    open_tab, stack, catalog
):
    other, zebra = new_session(), SKILLS[0]
    post(stack, "catalog", catalog=other, source="test", skills=[zebra])
    broken = {"origin": zebra["origin"], "reason": "not UTF-8", "kind": "unreadable"}
    post(stack, "catalog", catalog=other, source="test", skipped=[broken])
    post(stack, "search", catalog=other, query="stripes", session_id=(own := new_session()))
    post(stack, "load", catalog=other, name=ZEBRA, session_id=own)
    post(stack, "load", catalog=catalog, name=ZEBRA, session_id=(foreign := new_session()))
    try:
        page = open_tab(address(stack, "catalog", catalog=other))
        expect(page.get_by_text("1 item came with a warning")).to_be_in_viewport()
        expect(page.locator("tbody .tag")).to_have_text(["skill", "source broken", "warning"])
        page.get_by_role("link", name=ZEBRA).click()
        expect(page.get_by_role("dialog").locator(".notice")).to_contain_text(
            ["last good version: not UTF-8", "its description is cut"]
        )
        page.get_by_role("link", name="Its sessions").click()
        expect(page.locator(".session-link")).to_have_text([own])
    finally:
        stack.http.delete(f"/v1/sessions/{foreign}")
        stack.http.delete("/v1/catalog", params={"catalog": other})


def test_broken_files_are_announced_at_the_top_and_listed_first_and_the_rest_follow(page):
    expect(page.get_by_text("1 source could not be read")).to_be_in_viewport()
    page.get_by_role("link", name="See why").click()
    expect(page.locator("tbody tr").first).to_have_text("/skills/z/SKILL.mdbrokennot UTF-8")
    expect(page.locator("tbody tr").first).to_be_in_viewport()
    page.get_by_role("button", name="Next").click()
    expect(page.locator("tbody tr")).to_have_count(12)


def test_a_search_explains_its_scores_keeps_the_focus_and_belongs_to_its_catalogue(page, totals):
    before, button = totals(), page.get_by_role("button", name="Search")
    page.get_by_label("Query").fill("count the zebra stripes")
    button.click()
    best = page.locator(".matches li").first
    expect(best).to_contain_text(ZEBRA)
    expect(best.locator(".why")).to_contain_text(re.compile(r"words \+\d\.\d\d"))
    expect(page.locator(".explanation")).to_contain_text(
        "wordsWords of the query stand in its name"
    )
    expect(button).to_be_focused()
    assert totals() == before

    page.get_by_role("combobox", name="Catalogue").select_option("default")
    expect(page.get_by_role("link", name="slow-query")).to_be_visible()
    expect(best).to_have_count(0)


def test_a_blank_search_is_refused_in_plain_words(open_tab, stack):
    page = open_tab(address(stack, "catalog", catalog="default"), failing=True)
    submit(page, "Query", " ")
    expect(page.get_by_role("alert")).to_contain_text("is empty")
    page.goto(address(stack, "catalog", catalog="default", sort="colour"))
    expect(page.get_by_role("alert").first).to_contain_text(re.compile("name.*failures"))


def test_the_choice_outlives_a_reload_and_a_page_starts_at_its_top_and_within_the_list(
    open_tab, stack
):
    catalog = new_session()
    post(stack, "catalog", catalog=catalog, source="test", skills=FILLERS + SKILLS)
    try:
        page = open_tab(address(stack, "catalog"))
        page.get_by_role("combobox", name="Catalogue").select_option(catalog)
        expect(names(page)).to_have_count(50)
        page.get_by_role("button", name="Next").click()
        expect(page.locator(".pager")).to_contain_text("51–58 / 58")
        page.get_by_role("button", name="Previous").click()
        expect(names(page)).to_have_count(50)
        expect(names(page).first).to_be_in_viewport()

        page.get_by_role("button", name="Next").click()
        post(stack, "catalog", catalog=catalog, source="test", skills=FILLERS[:30])
        page.reload()
        expect(names(page)).to_have_count(30)
        expect(page.locator(".pager")).to_have_count(0)
        page.close()
    finally:
        stack.http.delete("/v1/catalog", params={"catalog": catalog})
