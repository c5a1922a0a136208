"""The client of Python hosts, the gateway and the command line: async, straight to Redis."""

from turnstream.client.admin import AdminClient
from turnstream.client.catalog import CatalogClient
from turnstream.client.console import ConsoleClient
from turnstream.client.intent import IntentClient
from turnstream.client.models import ModelsClient
from turnstream.client.skills import SkillsClient
from turnstream.client.turns import TurnsClient


class Client(
    TurnsClient, SkillsClient, CatalogClient, IntentClient, ModelsClient, ConsoleClient, AdminClient
):
    """Use it as `async with Client() as client`. Nothing connects until the first call."""
