"""What every page of the console has: signing in, the keyboard, two languages and two widths."""

from playwright.sync_api import expect

from tests.support.browser import PHONE, Gateway, address, go, new_session, say, site, submit
from turnstream.console.sign_in import sign_in_link

ADMIN = "s3cret/+&token"


def test_it_signs_in_resumes_without_a_gap_and_says_when_the_token_has_changed(open_tab, stack):
    records = [say(stack, session := new_session(), "I am so sad.")]
    with Gateway(stack.settings, token=ADMIN) as gateway:
        page = open_tab(address(gateway, "sessions", id=session), failing=True)
        lines, changed = page.locator(".lines li"), page.get_by_text("token has changed")
        asked = []
        page.on("request", lambda request: asked.append(request.url))
        for wrong in ("guess", "令牌"):
            submit(page, "Token", wrong)
            expect(page.get_by_role("alert")).to_contain_text("not this gateway's token")
        expect(changed).to_have_count(0)
        submit(page, "Token", f" {ADMIN} ")
        expect(lines).to_have_count(1)
        page.reload()
        expect(page.locator("emotion-monitor .badge")).to_contain_text("Fine")
        assert ADMIN not in page.locator("emotion-monitor").evaluate("widget => widget.outerHTML")

        with gateway.stopped():
            expect(page.get_by_text("Reconnecting", exact=True)).to_be_visible()
            expect(page.get_by_role("status")).to_contain_text("The gateway does not answer")
            records += [say(stack, session, "Done.") for _ in range(3)]
        expect(page.get_by_text("Live", exact=True)).to_be_visible()
        records.append(say(stack, session, "我很开心！"))
        expect(lines.first).to_contain_text("Pleasant")
        shown = lines.evaluate_all("all => all.map(li => li.dataset.key)")
        assert shown[::-1] == [record["id"] for record in records]

        with gateway.stopped(token="another"):
            pass
        expect(changed).to_be_visible()
        submit(page, "Token", "another")
        page.get_by_role("button", name="Sign out").click()
        expect(page.get_by_label("Token")).to_be_visible()
        expect(changed).to_have_count(0)
        assert not [url for url in asked if "s3cret" in url]


def test_a_link_signs_in_once_and_back_does_not_undo_signing_out(open_tab, stack, tmp_path):
    with Gateway(stack.settings, token=ADMIN) as gateway, site(tmp_path) as elsewhere:
        link = sign_in_link(gateway.url, ADMIN)
        assert "s3cret" not in link
        page = open_tab(link)
        expect(page.get_by_role("heading", level=1)).to_have_text("Overview")
        assert page.url == f"{gateway.url}/"
        for spent in (link, sign_in_link(gateway.url, "another")):
            expect(open_tab(spent).get_by_text("That link has been used")).to_be_visible()

        go(page, "Models")
        page.evaluate("addEventListener('pageshow', (e) => sessionStorage.cached ||= e.persisted)")
        page.goto(elsewhere)
        page.goto(address(gateway, "settings"))
        page.get_by_role("button", name="Sign out").click()
        expect(page.get_by_label("Token")).to_be_visible()
        page.evaluate("history.go(-2)")
        page.wait_for_url("**/#models", wait_until="commit")
        expect(page.get_by_label("Token")).to_be_visible()
        assert page.evaluate("sessionStorage.cached") == "true"


def test_a_failed_first_request_is_retried_and_asks_for_no_token(open_tab, stack):
    page = open_tab(stack.url, failing=True)
    page.route("**/access", lambda route: route.abort())
    page.reload()
    expect(page.get_by_role("alert")).to_contain_text("Trying again")
    expect(page.get_by_label("Token")).to_have_count(0)
    page.unroute("**/access")
    expect(page.get_by_role("heading", level=1)).to_have_text("Overview")


def test_the_first_tab_stop_skips_to_the_page_and_keeps_its_address(open_tab, stack):
    page = open_tab(start := address(stack, "settings"))
    expect(page.get_by_label("Routed")).to_be_checked()
    page.keyboard.press("Tab")
    expect(page.get_by_role("link", name="Skip to the content")).to_be_in_viewport(ratio=1)
    page.keyboard.press("Enter")
    page.keyboard.press("Tab")
    expect(page.get_by_label("Routed")).to_be_focused()
    assert page.url == start


def test_every_page_speaks_chinese_and_fits_a_phone(open_tab, stack):
    say(stack, session := new_session("长" * 200), "我很开心！", tags=["标" * 64])
    page = open_tab(stack.url, locale="zh-CN", viewport=PHONE)

    def fits(part):
        expect(page.locator(part).first).to_be_visible()
        return page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]

    loaded = {
        "概览": ".column",
        "目录": "tbody",
        "意图": "tbody",
        "纠正": ".card",
        "模型": ".model",
        "设置": "pre",
    }
    for name, part in {**loaded, "会话": "tbody"}.items():
        go(page, name)
        expect(page).to_have_title(f"{name} · turnstream")
        assert fits(part), name
    page.get_by_role("link", name=session).click()
    assert fits(".lines small")

    page.get_by_role("button", name="浅色或深色").click()
    page.get_by_role("button", name="English").click()
    expect(page.get_by_role("heading", name="Turns")).to_be_visible()
    expect(page.locator("body")).to_have_css("background-color", "rgb(15, 18, 24)")
