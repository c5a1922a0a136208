"""The console, the widget, and the live stream that both follow."""

from turnstream.console import events, pages, widget

ROUTES = [*events.ROUTES, *widget.ROUTES, *pages.ROUTES]
