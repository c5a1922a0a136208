"""Routes for those who embed the widget."""

from litestar import get

from turnstream.client import Client
from turnstream.contract.console import Widget


@get("/widget.json", include_in_schema=False, response_headers={"Cache-Control": "no-store"})
async def public_widget(client: Client) -> Widget:
    """For a widget that has no session yet, and so no token."""
    return await client.widget()


ROUTES = [public_widget]
