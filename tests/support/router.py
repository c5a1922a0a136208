"""A skills worker in the test's process, and what tests of it share."""

from contextlib import asynccontextmanager
from dataclasses import replace
from functools import cache
from unittest.mock import patch

from tests.support.running import eventually, working
from turnstream.models.encoder import load_encoder
from turnstream.skills.catalog.storage import DOCUMENTS
from turnstream.skills.worker import SkillsService

shared_encoder = cache(load_encoder)


@asynccontextmanager
async def router(settings, **changes):
    """The real encoder is loaded once for all of them."""
    with patch("turnstream.skills.catalog.embedding.load_encoder", shared_encoder):
        async with working(SkillsService, replace(settings, **changes)) as service:
            yield service


async def settled(client, *services):
    """Wait until these workers have every catalogue, embeddings included."""
    versions = await client.log.shared.versions(DOCUMENTS)
    await eventually(lambda: all(each.health().versions == versions for each in services))


def keys(result):
    return [match.key for match in result.matches]
