"""What a record says of a text without keeping it."""

import re
from hashlib import blake2b

from turnstream.contract.emotion import Language
from turnstream.message.text import HAN, HANGUL, KANA

_SHARE = 0.3
# Even a Japanese headline has more kana than this; Chinese that quotes a Japanese name has fewer.
_FOREIGN_SHARE = 0.1
_HAN, _KANA, _HANGUL = (re.compile(f"[{script}]+") for script in (HAN, KANA, HANGUL))
_INVISIBLE = re.compile(r"[\s\x00-\x1f\x7f\u200b-\u200f\u2060\ufe0f\ufeff]+")


def language_of(text: str) -> Language:
    def count(characters: re.Pattern[str]) -> int:
        return len(text) - len(characters.sub("", text))

    if text.isascii():
        return "en"
    visible = len(text) - count(_INVISIBLE)
    han, kana, hangul = count(_HAN), count(_KANA), count(_HANGUL)
    if hangul > _FOREIGN_SHARE * (han + hangul) and hangul > kana:
        return "ko" if han + hangul > _SHARE * visible else "en"
    if kana > _FOREIGN_SHARE * (han + kana):
        return "ja" if han + kana > _SHARE * visible else "en"
    return "zh" if han > _SHARE * visible else "en"


def text_hash(text: str, plain: bool | None, secret: bytes) -> int:
    """Keyed unless asked otherwise, since a PIN is found from its plain hash in seconds."""
    if plain is None:
        return int.from_bytes(blake2b(text.encode(), digest_size=4, key=secret).digest())
    return fnv1a(text) if plain else 0


def fnv1a(text: str) -> int:
    """32-bit FNV-1a of the text as UTF-8."""
    digest = 0x811C9DC5
    for byte in text.encode():
        digest = ((digest ^ byte) * 0x01000193) & 0xFFFFFFFF
    return digest
