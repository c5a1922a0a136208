"""Every Redis key. The braces put one partition's keys in one Cluster slot."""

from dataclasses import dataclass
from typing import cast
from zlib import crc32

from turnstream.contract.log import Inbox, Stream, StreamKind


def partition_of(stream_id: str, partitions: int) -> int:
    return crc32(stream_id.encode()) % partitions


@dataclass(frozen=True)
class PartitionKeys:
    number: int
    prefix: str

    def inbox(self, inbox: Inbox) -> str:
        return f"{self.prefix}inbox:{inbox}"

    def dead(self, inbox: Inbox) -> str:
        return f"{self.prefix}dead:{inbox}"

    def attempts(self, inbox: Inbox) -> str:
        return f"{self.prefix}attempts:{inbox}"

    def of_every_commit(self, inbox: Inbox) -> tuple[str, ...]:
        """In the order in which commit.lua takes them."""
        of_inbox = (self.inbox(inbox), self.dead(inbox), self.attempts(inbox))
        return (*of_inbox, self.sessions, self.index, self.oldest, self.feed, self.journal)

    def records(self, stream: Stream) -> str:
        return f"{self.prefix}{stream.kind}:{stream.id}"

    def stream_at(self, key: str) -> Stream | None:
        """The session or agent whose records `key` holds."""
        kind, _, stream_id = key.removeprefix(self.prefix).partition(":")
        return Stream(cast(StreamKind, kind), stream_id) if kind in ("session", "agent") else None

    def heads(self, stream: Stream) -> str:
        """Each service's last record in the stream."""
        return f"{self.prefix}heads:{stream.kind}:{stream.id}"

    def seen(self, stream: Stream) -> str:
        """Digests of the event ids applied to the stream."""
        return f"{self.prefix}seen:{stream.kind}:{stream.id}"

    def snapshots(self, stream: Stream) -> str:
        return f"{self.prefix}snapshots:{stream.kind}:{stream.id}"

    def summary(self, session_id: str) -> str:
        return f"{self.prefix}summary:{session_id}"

    def attachment(self, digest: str) -> str:
        return f"{self.prefix}attachment:{digest}"

    def counter(self, table: str) -> str:
        return f"{self.prefix}count:{table}"

    def loose_counter(self, table: str) -> str:
        """What throwaway streams counted. They expire, so no rebuild could recreate it."""
        return f"{self.prefix}loose:{table}"

    def staging(self, token: str) -> str:
        """A stream being copied in, not yet visible."""
        return f"{self.prefix}staging:{token}"

    def erasing(self, session_id: str) -> str:
        """A stream already gone from view, whose counts are still being taken out."""
        return f"{self.prefix}erasing:{session_id}"

    @property
    def sessions(self) -> str:
        return f"{self.prefix}sessions"

    @property
    def index(self) -> str:
        """Entries by which sessions are found. Whoever summarises them gives the form."""
        return f"{self.prefix}index"

    @property
    def oldest(self) -> str:
        """Streams, as `<kind>:<id>`, by the time of their oldest record."""
        return f"{self.prefix}oldest"

    @property
    def feed(self) -> str:
        return f"{self.prefix}feed"

    @property
    def feed_trimmed(self) -> str:
        return f"{self.prefix}feed-trimmed"

    @property
    def journal(self) -> str:
        """While a rebuild keeps it in being, commits note here what they change."""
        return f"{self.prefix}journal"

    @property
    def erasures(self) -> str:
        """The sessions that have an `erasing` stream."""
        return f"{self.prefix}erasures"


@dataclass(frozen=True)
class Keys:
    namespace: str

    def partition(self, number: int) -> PartitionKeys:
        return PartitionKeys(number, f"{self.namespace}:{{{number}}}:")

    def shared(self, name: str) -> str:
        return f"{self.namespace}:{{shared}}:{name}"

    def reply_channel(self, reply_to: str) -> str:
        return f"{self.namespace}:reply:{reply_to}"
