"""Facts about text that more than one service needs."""

import re
import unicodedata

# Character-class bodies, to be placed inside [...].
HAN = "\u3005\u3007\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"
KANA = "\u3041-\u3096\u30a1-\u30fa\u30fc\u31f0-\u31ff\uff66-\uff9d"
HANGUL = "\u1100-\u11ff\u3131-\u318e\uac00-\ud7a3"
CJK = HAN + KANA + HANGUL

_CJK_RUN = re.compile(f"[{CJK}]+")


def fold_text(text: str) -> str:
    """One spelling for every case and width."""
    return unicodedata.normalize("NFKC", text).casefold()


def estimate_tokens(text: str) -> int:
    """What a chat model would count, roughly: a CJK character, or four others, to a token."""
    others = len(_CJK_RUN.sub("", text))
    return len(text) - others + (others + 3) // 4
