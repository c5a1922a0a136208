"""Routes for a user's message, and for correcting how one was routed."""

from litestar import delete, get, post

from turnstream.client import Client
from turnstream.contract.feedback import Corrections, FeedbackBody
from turnstream.contract.log import Accepted
from turnstream.contract.prompt import PromptBody, PromptResult


@post("/v1/prompt", status_code=200)
async def prompt(client: Client, data: PromptBody) -> PromptResult:
    """Publish a user's turn, classify it and search for it, all at once and in its context."""
    return await client.answer_prompt(data)


@post("/v1/feedback", status_code=202)
async def feedback(client: Client, data: FeedbackBody) -> Accepted:
    """Say which skill or intent was right for a request, or which skill was wrong."""
    return await client.send_feedback(data)


@get("/v1/feedback")
async def corrections(
    client: Client, session_id: str | None = None, offset: int = 0, limit: int = 100
) -> Corrections:
    """The corrections in force, the newest first."""
    return await client.corrections(session_id=session_id, offset=offset, limit=limit)


@delete("/v1/feedback/{correction_id:str}", status_code=200)
async def withdraw(client: Client, correction_id: str) -> Corrections:
    """Withdraw what one feedback taught."""
    return await client.withdraw(correction_id)


ROUTES = [prompt, feedback, corrections, withdraw]
