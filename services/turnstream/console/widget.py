"""Routes for those who embed the widget."""

from litestar import get, post, put

from turnstream.client import Client
from turnstream.contract.console import SessionToken, TokenRequest, Widget


@post("/v1/sessions/{session_id:str}/token", status_code=200)
async def mint_token(client: Client, session_id: str, data: TokenRequest) -> SessionToken:
    """A token that reads this one session, which need not exist yet."""
    return await client.session_token(session_id, seconds=data.seconds)


@get("/v1/widget")
async def widget(client: Client) -> Widget:
    """Whether the widget shows itself."""
    return await client.widget()


@get("/widget.json", include_in_schema=False, response_headers={"Cache-Control": "no-store"})
async def public_widget(client: Client) -> Widget:
    """For a widget that has no session yet, and so no token."""
    return await client.widget()


@put("/v1/widget")
async def set_widget(client: Client, data: Widget) -> Widget:
    """Show or hide the widget, on every page that embeds it."""
    return await client.set_widget(visible=data.visible)


ROUTES = [mint_token, widget, public_widget, set_widget]
