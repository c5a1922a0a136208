"""How far a message leans on the turns before it, by its wording. The lists are model-written."""

import re

from turnstream.message.steps import CHINESE_VERB, VERB
from turnstream.text import estimate_tokens

# In a longer message, "it" and "that" usually point to something in the message itself.
_SHORT_TOKENS = 14
_ANSWERS = re.compile(
    r"^\W*(?:yes|yeah|yep|no|nope|ok|okay|sure|right|actually|but|and|go on|go ahead|continue"
    r"|proceed|(?:what|how) about)\b|\b(?:the same|same (?:for|thing|with|but)|try again|retry)\b"
    r"|^\W*(?:是的|是[，,。]|对[，,。的]|好[，,。的吧]|可以[，,。]|嗯|不[，,用要是对需]|那|继续|还是)"
    r"|同样|[改换][成为到]|再[试来]|重试|刚才|上面|上述",
    re.IGNORECASE,
)
_POINTS_BACK = re.compile(
    r"\b(?:it|that|them|those|again|too|instead|also|as well|another|other|one|more)\b|^\W*now\b"
    r"|[再也它呢]|[这那][个些份次]|重新",
    re.IGNORECASE,
)
_ASKS = re.compile(
    rf"[?？吗]|(?:^|[.!,] )\W*(?:{VERB}|(?:how|what|why|where|when|which|who|can|could|is|are|do"
    r"|does|help|please|let's)\b)|\b(?:i|we)(?: want| need|'d like| would like|'m looking)\b"
    rf"|帮|请|[我们](?:想|需要|要)|怎[么样]|如何|什么|哪|多少|^(?:把|{CHINESE_VERB})",
    re.IGNORECASE,
)
_STATEMENT, _WHOLE_REQUEST = 0.8, 0.0


def dependence(request: str) -> float:
    """1 if it answers or points back, less for a bare detail, and 0 for a request of its own."""
    if _ANSWERS.search(request):
        return 1.0
    if estimate_tokens(request) <= _SHORT_TOKENS and _POINTS_BACK.search(request):
        return 1.0
    return _WHOLE_REQUEST if _ASKS.search(request) else _STATEMENT
