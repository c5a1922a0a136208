"""The options that `connect` writes into a host's configuration, and that `mcp` reads."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from turnstream.contract.errors import InvalidInput
from turnstream.contract.limits import check_id
from turnstream.skills.catalog.sources import source_name

Paths = Annotated[Sequence[Path], Parameter(negative=())]
Flag = Annotated[bool, Parameter(negative=())]

_ADDRESS = re.compile(r"https?://([\w.-]+|\[[\da-fA-F:]+\])(:\d{1,5})?(/[\w./~%-]*)?")


def existing(flag: str, paths: Sequence[Path]) -> list[Path]:
    """Absolute, and each once."""
    for path in paths:
        if not path.expanduser().exists():
            raise InvalidInput(f"{flag} {path} does not exist; check the path")
    return [Path(name) for name in dict.fromkeys(map(source_name, paths))]


def check_ids(**ids: str | None) -> None:
    for name, value in ids.items():
        if value is not None:
            check_id(name, value)


def gateway_url(url: str) -> str:
    if not _ADDRESS.fullmatch(url):
        raise InvalidInput("--url must be a gateway's address, such as http://127.0.0.1:8400")
    return url.rstrip("/").removesuffix("/mcp")
