"""The client of Python hosts, the gateway and the command line, to Redis or to a gateway."""

from typing import Any, Self, cast

from turnstream.client.admin import AdminClient
from turnstream.client.catalog import CatalogClient
from turnstream.client.console import ConsoleClient
from turnstream.client.conversations import ConversationsClient
from turnstream.client.feedback import FeedbackClient
from turnstream.client.health import HealthClient
from turnstream.client.hosts import HostsClient
from turnstream.client.models import ModelsClient
from turnstream.client.prompt import PromptClient
from turnstream.client.records import RecordsClient
from turnstream.settings import Settings


class Client(
    ConversationsClient,
    PromptClient,
    FeedbackClient,
    CatalogClient,
    ModelsClient,
    ConsoleClient,
    HostsClient,
    HealthClient,
    RecordsClient,
    AdminClient,
):
    """Use it as `async with Client() as client`. Nothing connects until the first call."""

    def __new__(
        cls, redis_url: str | None = None, *, settings: Settings | None = None, **overrides: Any
    ) -> Self:
        if cls is Client and str(redis_url).lower().startswith(("http://", "https://")):
            from turnstream.client.remote import GatewayClient

            return cast(Self, super().__new__(GatewayClient))
        return super().__new__(cls)
