"""The event log on Redis Streams. It knows no service; see `service.py` for how one plugs in."""

from collections.abc import Callable, Sequence
from math import inf

from turnstream.log.counters import Counters
from turnstream.log.erasures import Erasures
from turnstream.log.feed import Feed
from turnstream.log.leases import Leases
from turnstream.log.projections import Projections
from turnstream.log.publish import Publisher
from turnstream.log.service import Spec, Summariser
from turnstream.log.shared import Blobs, SharedState, Values
from turnstream.log.store import Store
from turnstream.log.streams import Attachments, Streams
from turnstream.settings import Settings


class Log:
    """One process's access to the log. Nothing connects until it is used."""

    def __init__(
        self,
        settings: Settings,
        summariser: Callable[[Store], Summariser],
        specs: Sequence[Spec] = (),
    ) -> None:
        """`specs` are the services whose records this process can read."""
        self.settings, self.specs = settings, specs
        self.store = Store(settings)
        self.publisher = Publisher(self.store, settings)
        self.streams = Streams(self.store)
        self.summariser = summariser(self.store)
        self.feed = Feed(
            self.store, min(settings.feed_hours, 24 * (settings.retention_days or inf))
        )
        self.attachments = Attachments(self.store)
        self.projections = Projections(self.store)
        self.counters = Counters(self.store)
        self.shared = SharedState(self.store)
        self.values = Values(self.store)
        self.erasures = Erasures(self.store)
        self.blobs = Blobs(self.store)
        self.leases = Leases(self.store, settings.lease_seconds)

    def fold_signature(self, spec: Spec) -> str:
        """Equal for two processes that would fold the service's records alike."""
        return f"{spec.session.signature}:{self.summariser.signature}"

    async def close(self) -> None:
        await self.publisher.close()
        await self.store.close()
