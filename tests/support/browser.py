"""Chromium, and what it is pointed at: a gateway that can be restarted, and another site."""

import secrets
import shutil
import signal
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlencode

import httpx
from playwright.sync_api import expect, sync_playwright

from tests.support.redis_server import free_port
from tests.support.running import PATIENCE, process

HOSTILE = "<img src=x onerror=alert(1)><b>a/b?c#d%2F&amp; 会话</b>"
SLOW = "my postgres query is slow"
ANGRY = "This is useless and I am furious. Let me talk to a human!"
PHONE = {"width": 375, "height": 700}


@contextmanager
def chromium():
    """While it is open, its event loop occupies the thread: a module's tests must be sync."""
    names = ("chromium", "chromium-browser", "google-chrome")
    program = next(filter(None, map(shutil.which, names)), None)
    assert program, "these tests need Chromium on PATH"
    expect.set_options(timeout=PATIENCE * 500)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=program,
            args=["--disable-gpu"],
            ignore_default_args=["--disable-back-forward-cache"],
        )


@contextmanager
def tabs(browser, origins):
    """Gives a function that opens a page. None may log an error, or ask another origin.

    With `failing`, requests are meant to fail, which Chromium itself logs.
    """
    faults = []

    def open_tab(url, *, failing=False, **options):
        def logged(message):
            excused = failing and message.text.startswith(("Failed to load", "Access to fetch"))
            if message.type in ("error", "warning") and not excused:
                faults.append(f"{message.text} ({message.location['url']})")

        options = {"locale": "en-US", "viewport": {"width": 1200, "height": 800}, **options}
        page = contexts.enter_context(browser.new_context(**options)).new_page()
        page.set_default_timeout(PATIENCE * 500)
        page.on("console", logged)
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("request", lambda asked: asked.url.startswith(origins) or faults.append(asked.url))
        page.goto(url)
        return page

    with ExitStack() as contexts:
        yield open_tab
    assert faults == []


class Gateway:
    """A gateway process that keeps its port when it is started again."""

    def __init__(self, settings, **more):
        self._settings, self._more, self._running = settings, more, ExitStack()
        self._port = free_port()
        self.url = f"http://127.0.0.1:{self._port}"
        headers = {"Authorization": f"Bearer {more['token']}"} if "token" in more else {}
        self.http = httpx.Client(
            base_url=self.url, headers=headers, timeout=PATIENCE, trust_env=False
        )

    def start(self):
        started = process(self._settings, "gateway", port=self._port, **self._more)
        self.process = self._running.enter_context(started)
        while self.process.poll() is None:
            with suppress(httpx.TransportError):
                return self.http.get("/healthz")
            time.sleep(0.05)
        raise RuntimeError("the gateway did not start")

    @contextmanager
    def stopped(self, **changes):
        """It comes back with these `changes` to its settings."""
        self._running.close()
        self._more |= changes
        try:
            yield
        finally:
            self.start()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.http.close()
        self._running.close()


class _QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@contextmanager
def site(folder):
    """Serves a folder, and gives its origin."""
    (folder / "favicon.ico").touch()
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_QuietHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def new_session(prefix="s"):
    return f"{prefix}-{secrets.token_hex(4)}"


def address(gateway, page, **query):
    return f"{gateway.url}/#{page}?{urlencode(query)}".removesuffix("?")


def go(page, name):
    page.get_by_role("navigation").get_by_role("link", name=name).click()


def turn(page, number):
    return page.get_by_role("listitem", name=f"Turn {number}", exact=True)


def submit(page, label, text):
    page.get_by_label(label, exact=True).fill(text)
    page.keyboard.press("Enter")


def until(check):
    deadline = time.monotonic() + PATIENCE
    while not check():
        assert time.monotonic() < deadline, f"still not so after {PATIENCE} s"
        time.sleep(0.05)


@contextmanager
def paused(process):
    """It accepts connections, and answers none."""
    process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        process.send_signal(signal.SIGCONT)


def post(stack, route, **body):
    return stack.http.post(f"/v1/{route}", json=body).raise_for_status().json()


def say(stack, session, text, **more):
    """Publish a turn, and give its record."""
    return post(stack, "turns?wait=true", session_id=session, text=text, **more)
