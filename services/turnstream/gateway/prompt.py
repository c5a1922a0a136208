"""Routes for a user's message, and for correcting how one was routed."""

from litestar import post

from turnstream.client import Client
from turnstream.contract.prompt import PromptBody, PromptResult


@post("/v1/prompt", status_code=200)
async def prompt(client: Client, data: PromptBody) -> PromptResult:
    """Publish a user's turn, classify it and search for it, all at once and in its context."""
    return await client.answer_prompt(data)


ROUTES = [prompt]
