"""How far a message leans on the turns before it, by its wording. The lists are model-written."""

import re

from turnstream.message import gives_thanks
from turnstream.message.steps import CHINESE_VERB, VERB
from turnstream.message.text import estimate_tokens

# In a longer message, "it" and "that" usually point to something in the message itself.
_SHORT_TOKENS = 14
# A longer statement sets out a matter of its own.
_DETAIL_TOKENS = 60
_ANSWERS = re.compile(
    r"^\W*(?:yes|yeah|yep|no|nope|ok|okay|sure|right|actually|but|and|go on|go ahead|continue"
    r"|proceed|(?:what|how) about)\b|\b(?:the same|same (?:for|thing|with|but)|try again|retry)\b"
    r"|^\W*(?:是的|是[，,。]|对[，,。的]|好[，,。的吧]|可以[，,。]|嗯|不[，,用要是对需]|那|继续|还是)"
    r"|同样|[改换][成为到]|再[试来]|重试|刚才|上面|上述",
    re.IGNORECASE,
)
# Not the "it" of "what time is it" or "will it rain", which points to nothing.
_POINTS_BACK = re.compile(
    r"(?<!\bis )(?<!\bwill )\bit\b(?! takes?\b)"
    r"|\b(?:that|this)(?:\W*$| (?:one|to|for|in|into|with)\b)"
    r"|\b(?:them|those|again|too|instead|also|as well|the others?|one more|still|shorter|longer)\b"
    r"|^\W*(?:now|then|more|another|do that|that|hm+|not quite)\b|^\W*(?:why|为什么)\W*$"
    r"|\bthe \w+ ones?\b|^\W*(?:use|with|without|in) \S+(?: \S+)?$"
    r"|[再也它呢]|[这那][个些份次]|重新|还是不",
    re.IGNORECASE,
)
_OPENERS = """
how what whats why where when which who can could would will should may is are am was do does did
has have help please let let's use switch change start stop call pay report transfer go say
"""
_ASKS = re.compile(
    rf"[?？吗]|(?:^|[.!,] )\W*(?:{VERB}|(?:{'|'.join(_OPENERS.split())})\b)"
    r"|\b(?:i|we)(?:'d|'m| am| would| really)* (?:want|need|like to|have to|looking|wondering)\b"
    r"|\b(?:can|could|would) you\b|\b(?:tell|help|show|give) me\b|\bhow (?:to|do|many|much)\b"
    r"|帮|请|想[要找知了看查]|[我们](?:想|需要|要)|寻找|告诉我|怎[么样]|如何|什么|哪|多少|几点"
    rf"|^(?:把|打开|关|播放|{CHINESE_VERB})",
    re.IGNORECASE,
)
_GREETS = re.compile(
    r"\W*(?:hi|hello|hey|good (?:morning|afternoon|evening)|[你您]好|早上好)\b", re.IGNORECASE
)
_DETAIL = 0.8


def dependence(request: str) -> float:
    """1 if it answers or points back, less for a bare detail, and 0 for a request of its own."""
    if gives_thanks(request):
        return 0.0
    tokens = estimate_tokens(request)
    if _ANSWERS.search(request) or (tokens <= _SHORT_TOKENS and _POINTS_BACK.search(request)):
        return 1.0
    whole = tokens > _DETAIL_TOKENS or _ASKS.search(request) or _GREETS.match(request)
    return 0.0 if whole else _DETAIL
