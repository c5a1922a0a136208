"""The console, the widget, and the live stream that both follow."""

from turnstream.console import events, pages, sign_in

ROUTES = [*events.ROUTES, *pages.ROUTES, *sign_in.ROUTES]
