import pytest

from tests.support.browser import chromium, tabs


@pytest.fixture(scope="package")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def open_tab(browser):
    with tabs(browser, "http://127.0.0.1:") as open_tab:
        yield open_tab
