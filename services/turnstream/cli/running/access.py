"""Getting in: the token of `up`, and the console."""

import html
import webbrowser

from turnstream.contract.errors import Unavailable
from turnstream.machine.network import url_for
from turnstream.machine.running import find_running, running_at, write_private
from turnstream.settings import Settings, load_settings


def token() -> None:
    """Print the token of the running `up`, or else the `token` setting.

    For example: curl -H "Authorization: Bearer $(turnstream token)" 127.0.0.1:8400/v1/sessions
    """
    settings = load_settings()
    running = find_running(settings.home)
    found = (running or settings).token
    if not (running or found):
        raise Unavailable("turnstream is not running; start it with `turnstream up`")
    if found is None:
        raise Unavailable("this `up` has no token, since `require_token` is off")
    print(found)


def console() -> None:
    """Open the console in a browser, signed in, and print a link that does the same once."""
    # It brings the web framework, which `token` should not wait for.
    from turnstream.console.sign_in import sign_in_link

    settings = load_settings()
    url, found = url_for(settings.host, settings.port), settings.token
    named = settings.port and url != url_for(Settings.host, Settings.port)
    if running := running_at(settings.home, url) if named else find_running(settings.home):
        url, found = running.gateway_url, running.token
    elif not found:
        raise Unavailable(f"no `turnstream up` is at {url}; start it, or set TURNSTREAM_TOKEN")
    # Through a private file, since every account can read a browser's command line.
    page, link = settings.home / "console.html", html.escape(sign_in_link(url, found))
    write_private(page, f'<meta http-equiv="refresh" content="0;url={link}">'.encode())
    opened = webbrowser.open(page.absolute().as_uri())
    advice = "If no browser has opened, use this" if opened else "Open this in a browser"
    print(f"{advice}: {sign_in_link(url, found)}")
