"""The keys that only maintenance writes."""

from turnstream.contract.log import Stream
from turnstream.log.keys import PartitionKeys


def lock(keys: PartitionKeys) -> str:
    """Names whoever is maintaining the partition now. Commits never wait for it."""
    return f"{keys.prefix}maintenance"


def forgotten(keys: PartitionKeys) -> str:
    """By table, or field of a table: the last record id that no longer counts there."""
    return f"{keys.prefix}forgotten"


def base(keys: PartitionKeys, stream: Stream) -> str:
    """What the records that retention has removed from a stream added up to."""
    return f"{keys.prefix}base:{stream.kind}:{stream.id}"


def erase_requests(keys: PartitionKeys) -> str:
    return f"{keys.prefix}erase-requests"


def upgraded(keys: PartitionKeys) -> str:
    """Exists once every stream here has what this release derives from records."""
    return f"{keys.prefix}upgraded"


def derived(keys: PartitionKeys, stream: Stream) -> list[str]:
    """A stream's own keys, other than its records and its remembered event ids."""
    own = [keys.heads(stream), keys.snapshots(stream), base(keys, stream)]
    return [*own, keys.summary(stream.id)] if stream.kind == "session" else own
