import os
import secrets
import signal
from pathlib import Path

import hypothesis
import pytest

from tests.support.redis_server import RedisServer
from tests.support.running import up
from turnstream import Client
from turnstream.settings import PREFIX, Settings

EXAMPLES = Path(__file__).parents[1] / "examples"

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")

# A developer's own settings must never point a test at a real deployment.
for name in [name for name in os.environ if name.startswith(PREFIX)]:
    del os.environ[name]
os.environ[f"{PREFIX}CONFIG"] = os.devnull
# A shell's background job ignores SIGINT, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def redis_server(tmp_path_factory):
    """Shared by all tests. One that kills or reconfigures Redis starts its own."""
    with RedisServer(tmp_path_factory.mktemp("redis")) as server:
        yield server


@pytest.fixture
def settings(redis_server, tmp_path):
    """A namespace of the test's own. Vary it with `dataclasses.replace`."""
    namespace = f"t{secrets.token_hex(4)}"
    return Settings(
        redis_url=redis_server.url, namespace=namespace, partitions=4, home=tmp_path / "home"
    )


@pytest.fixture
async def client(settings):
    async with Client(settings=settings) as client:
        yield client


@pytest.fixture(scope="session")
def stack(tmp_path_factory):
    """One `turnstream up` with the sample skills, shared: put back whatever you switch."""
    settings = Settings(home=tmp_path_factory.mktemp("home"))
    with up(settings, "--skills", EXAMPLES / "skills") as stack:
        yield stack


@pytest.fixture(scope="session")
def default_stack(tmp_path_factory):
    """Like `stack`, but with the token that `up` makes, as users get it."""
    settings = Settings(home=tmp_path_factory.mktemp("home"))
    with up(settings, "--skills", EXAMPLES / "skills", require_token=True) as stack:
        yield stack
