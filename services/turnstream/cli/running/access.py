"""Getting in: the token of `up`, and the console."""

import html
import webbrowser

from turnstream.contract.errors import Unavailable
from turnstream.machine.network import url_for
from turnstream.machine.running import find_running, write_private
from turnstream.settings import Settings, load_settings


def token() -> None:
    """Print the token of the running `up`, or else the `token` setting.

    For example: curl -H "Authorization: Bearer $(turnstream token)" 127.0.0.1:8400/v1/sessions
    """
    _, found = _gateway(load_settings())
    if found is None:
        raise Unavailable("this `up` has no token, since `require_token` is off")
    print(found)


def console() -> None:
    """Open the console in a browser, signed in, and print a link that does the same once."""
    # It brings the web framework, which `token` should not wait for.
    from turnstream.console.sign_in import sign_in_link

    settings = load_settings()
    url, found = _gateway(settings)
    # Through a private file, since every account can read a browser's command line.
    page, link = settings.home / "console.html", html.escape(sign_in_link(url, found))
    write_private(page, f'<meta http-equiv="refresh" content="0;url={link}">'.encode())
    opened = webbrowser.open(page.absolute().as_uri())
    advice = "If no browser has opened, use this" if opened else "Open this in a browser"
    print(f"{advice}: {sign_in_link(url, found)}")


def _gateway(settings: Settings) -> tuple[str, str | None]:
    if running := find_running(settings.home):
        return running.gateway_url, running.token
    if settings.token:
        return url_for(settings.host, settings.port), settings.token
    raise Unavailable("turnstream is not running; start it with `turnstream up`")
