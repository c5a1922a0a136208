"""The run-time switch between routing and leaving hosts to their own skills."""

from turnstream.contract.catalog import Mode, Routing
from turnstream.contract.codec import decode, encode
from turnstream.log import Log

# Read at each use, so it is not among the `skills/` documents that readiness waits for.
_DOCUMENT = "routing"


async def read_routing(log: Log) -> Routing:
    document = await log.shared.get(_DOCUMENT)
    return decode(document.data, Routing) if document else Routing("routed")


async def write_routing(log: Log, mode: Mode) -> Routing:
    data = encode({"v": 1, "mode": mode})
    routing = decode(data, Routing)
    await log.shared.put(_DOCUMENT, data)
    return routing
