"""Small sets of intents, and a worker that serves them."""

from contextlib import asynccontextmanager
from dataclasses import replace

from tests.support.llm import ScriptedLlm
from tests.support.running import working
from turnstream.contract.intent import Intent
from turnstream.intent.worker import IntentService

SHOP_RULES = {
    "refund": Intent(keywords=("refund", "退款"), capabilities=("payments",)),
    "delivery": Intent(keywords=("parcel", "快递"), capabilities=("tracking",)),
}
SHOP_EXAMPLES = {
    "refund": Intent(
        keywords=("refund",),
        examples=("I want my money back", "please reimburse this order", "把钱退给我"),
    ),
    "delivery": Intent(
        keywords=("parcel",),
        exclude=("pizza",),
        examples=("when will my order arrive", "has it shipped yet", "我的包裹到哪了"),
    ),
    "login": Intent(
        examples=("I forgot my password", "I can't sign in to my account", "账号登录不上去"),
    ),
}


def with_llm(settings, url, **more):
    llm = {"intent_mode": "llm", "llm_base_url": url, "llm_model": "small"}
    return replace(settings, **{**llm, "intent_llm_timeout": 60, **more})


@asynccontextmanager
async def advised(client, *steps, **more):
    """A scripted LLM, behind a worker that has the shop's rules."""
    await client.sync_intents(SHOP_RULES)
    with ScriptedLlm(*steps) as llm:
        async with working(IntentService, with_llm(client.settings, llm.url, **more)):
            yield llm
