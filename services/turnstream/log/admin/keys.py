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
