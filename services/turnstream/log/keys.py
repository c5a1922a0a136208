"""Every Redis key. The braces put one partition's keys in one Cluster slot."""

from dataclasses import dataclass
from hashlib import blake2b
from typing import cast
from zlib import crc32

from turnstream.contract.codec import encode
from turnstream.contract.log import Inbox, Stream, StreamKind


def partition_of(stream_id: str, partitions: int) -> int:
    return crc32(stream_id.encode()) % partitions


def stream_name(stream: Stream) -> str:
    return ":".join(stream)


def stream_named(name: str) -> Stream:
    kind, _, stream_id = name.partition(":")
    return Stream(cast(StreamKind, kind), stream_id)


class PartitionKeys:
    def __init__(self, number: int, prefix: str) -> None:
        self.number, self.prefix = number, prefix
        self.sessions = f"{prefix}sessions"
        self.index = f"{prefix}index"
        """Entries by which sessions are found. Whoever summarises them gives the form."""
        self.oldest = f"{prefix}oldest"
        """Streams' names, by the time of their oldest record."""
        self.feed, self.feed_trimmed = f"{prefix}feed", f"{prefix}feed-trimmed"
        self.swept = f"{prefix}swept"
        """By inbox: the time up to which its expired requests have been removed."""
        self.lock = f"{prefix}maintenance"
        """Names whoever is maintaining the partition now. Commits never wait for it."""
        self.journal = f"{prefix}journal"
        """While a rebuild keeps it in being, commits note here what they change."""
        self.forgotten = f"{prefix}forgotten"
        """By table, or field of a table: the last record id that no longer counts there."""
        self.erase_requests = f"{prefix}erase-requests"
        self.upgraded = f"{prefix}upgraded"
        """Says for which release's needs the streams here have been folded."""

    def inbox(self, inbox: Inbox) -> str:
        return f"{self.prefix}inbox:{inbox}"

    def dead(self, inbox: Inbox) -> str:
        return f"{self.prefix}dead:{inbox}"

    def attempts(self, inbox: Inbox) -> str:
        return f"{self.prefix}attempts:{inbox}"

    def records(self, stream: Stream) -> str:
        return f"{self.prefix}{stream.kind}:{stream.id}"

    def heads(self, stream: Stream) -> str:
        """Each service's last record in the stream."""
        return f"{self.prefix}heads:{stream.kind}:{stream.id}"

    def seen(self, stream: Stream) -> str:
        """Digests of the event ids applied to the stream."""
        return f"{self.prefix}seen:{stream.kind}:{stream.id}"

    def snapshots(self, stream: Stream) -> str:
        return f"{self.prefix}snapshots:{stream.kind}:{stream.id}"

    def base(self, stream: Stream) -> str:
        """What the records that retention has removed from the stream added up to."""
        return f"{self.prefix}base:{stream.kind}:{stream.id}"

    def summary(self, session_id: str) -> str:
        return f"{self.prefix}summary:{session_id}"

    def derived(self, stream: Stream) -> list[str]:
        """A stream's own keys, other than its records and its remembered event ids."""
        own = [self.heads(stream), self.snapshots(stream), self.base(stream)]
        return [*own, self.summary(stream.id)] if stream.kind == "session" else own

    def stream_at(self, key: str) -> Stream | None:
        """The session or agent of which `key` holds the records, or something derived."""
        name = key.removeprefix(self.prefix)
        kind, _, rest = name.partition(":")
        if kind == "summary":
            return Stream("session", rest)
        stream = stream_named(rest if kind in ("heads", "snapshots", "base") else name)
        return stream if stream.kind in ("session", "agent") else None

    def attachment(self, service: str, stream: Stream, event_id: str) -> str:
        digest = blake2b(encode((service, stream, event_id)), digest_size=12).hexdigest()
        return f"{self.prefix}attachment:{digest}"

    def counter(self, table: str) -> str:
        return f"{self.prefix}count:{table}"

    def loose_counter(self, table: str) -> str:
        """What throwaway streams counted. They expire, so no rebuild could recreate it."""
        return f"{self.prefix}loose:{table}"

    def staging(self, token: str) -> str:
        """A stream being copied in, not yet visible."""
        return f"{self.prefix}staging:{token}"


@dataclass(frozen=True)
class Keys:
    namespace: str

    def partition(self, number: int) -> PartitionKeys:
        return PartitionKeys(number, f"{self.namespace}:{{{number}}}:")

    def shared(self, name: str) -> str:
        return f"{self.namespace}:{{shared}}:{name}"

    def reply_channel(self, reply_to: str) -> str:
        return f"{self.namespace}:reply:{reply_to}"
