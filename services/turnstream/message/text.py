"""Facts about text that more than one service needs."""

import re
import unicodedata
from functools import cache

from opencc import OpenCC

# Character-class bodies, to be placed inside [...].
HAN = "\u3005\u3007\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"
KANA = "\u3041-\u3096\u30a1-\u30fa\u30fc\u31f0-\u31ff\uff66-\uff9d"
HANGUL = "\u1100-\u11ff\u3131-\u318e\uac00-\ud7a3"
CJK = HAN + KANA + HANGUL

_CJK_RUN = re.compile(f"[{CJK}]+")
_HAN_RUN = re.compile(f"[{HAN}]+")


def fold_text(text: str) -> str:
    """One spelling for every case and width."""
    return unicodedata.normalize("NFKC", text).casefold()


def simplified(text: str) -> str:
    """Traditional Chinese characters as Simplified ones. All else is left as it is."""
    if text.isascii():
        return text
    return _HAN_RUN.sub(lambda run: _converter("t2s").convert(run[0]), text)


def one_spelling(text: str) -> str:
    """Folded, Simplified, and with straight apostrophes."""
    return simplified(fold_text(text)).replace("’", "'").strip()


def mainland_wording(text: str) -> str:
    """As `simplified`, and a Traditional text also gets the mainland's terms: 軟體 is 软件."""
    if simplified(text) == text:
        return text
    return simplified(_HAN_RUN.sub(lambda run: _converter("tw2sp").convert(run[0]), text))


@cache
def _converter(name: str) -> OpenCC:
    return OpenCC(name)


def estimate_tokens(text: str) -> int:
    """What a chat model would count, roughly: a CJK character, or four others, to a token."""
    others = len(_CJK_RUN.sub("", text))
    return len(text) - others + (others + 3) // 4
