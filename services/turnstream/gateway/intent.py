"""Routes of the intent service."""

from litestar import get, post, put

from turnstream.client import Client
from turnstream.contract.intent import Gates, IntentBody, IntentRouted, IntentSet, IntentsSynced


@post("/v1/intent", status_code=200)
async def intent(client: Client, data: IntentBody) -> IntentRouted:
    """Classify a text. The rules answer even when Redis or every worker is down."""
    return await client.classify(data)


@get("/v1/intent/gates")
async def intent_gates(client: Client) -> Gates:
    """For each path: the engine that serves it, the setting that decides so, and its traffic."""
    return await client.intent_gates()


@get("/v1/intents")
async def intents(client: Client) -> IntentSet:
    """The intents in force."""
    return await client.intents()


@put("/v1/intents")
async def sync_intents(client: Client, data: IntentSet) -> IntentsSynced:
    """Replace the intents on all replicas. A bad set is refused, and the old one stays."""
    return await client.sync_intents(data)


ROUTES = [intent, intent_gates, intents, sync_intents]
