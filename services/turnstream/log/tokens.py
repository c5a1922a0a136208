"""Read-only tokens. They are signed, not stored, so they leave no trace of a session."""

import hmac
import secrets
import time

from turnstream.contract.console import TOKEN_PREFIX
from turnstream.contract.errors import Unauthorized
from turnstream.log.shared import Values
from turnstream.log.store import Store

_KEY = "signing_key"


class SessionTokens:
    def __init__(self, store: Store) -> None:
        # Not a shared document, since an export would carry that.
        self._values = Values(store)

    async def mint(self, session_id: str, expires_ms: int) -> str:
        key = await self._values.setdefault(_KEY, secrets.token_hex(32).encode())
        return _signed(key, session_id, expires_ms)

    async def check(self, token: str, session_id: str) -> int:
        """When it expires, in Unix milliseconds."""
        claimed = token.removeprefix(TOKEN_PREFIX).partition(".")[0]
        expires_ms = int(claimed) if claimed.isdecimal() and len(claimed) < 20 else 0
        key = await self._values.get(_KEY) or b""
        expected = _signed(key, session_id, expires_ms)
        if not (key and hmac.compare_digest(token.encode(), expected.encode())):
            raise Unauthorized("the read-only token is not for this session; mint one for it")
        if expires_ms <= time.time() * 1000:
            raise Unauthorized("the read-only token has expired; mint another", code="expired")
        return expires_ms


def _signed(key: bytes, session_id: str, expires_ms: int) -> str:
    claim = f"{TOKEN_PREFIX}{expires_ms}."
    return claim + hmac.digest(key, (claim + session_id).encode(), "sha256").hex()
