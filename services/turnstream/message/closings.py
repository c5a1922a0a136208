"""Thanks and goodbyes, which ask for nothing and so follow up on nothing."""

import re

from turnstream.message.steps import VERB
from turnstream.message.text import one_spelling

_LONGEST = 200
# Model-written. A closing has one of the first kind, and nothing but these and the second kind.
_CLOSING = re.compile(
    r"\b(?:thanks?|thankyou|thx|tnx|ty|cheers|appreciated?|grateful|(?:good)?bye|good ?night"
    r"|see (?:you|ya)|take care|have a (?:good|great|nice)|lgtm|all set|all good|never ?mind"
    r"|(?:that|this)(?: is|'?s| will be|'ll be| would be| was) (?:all|it|everything|enough)"
    r"|nothing (?:else|more)|(?:i'?m|i am|we'?re|we are) (?:good|done|fine)"
    r"|(?:good|great|nice) (?:job|work)|well done)\b"
    r"|谢|辛苦|再见|拜拜|晚安|麻烦[你您]?了|就这些|就这样|没[有事]了|没有?(?:其他|别的)|不用了|感激"
    r"|[🙏👍]"
)
# The only negations that a closing has. Any other says that something is wrong.
_DECLINES = re.compile(
    r"\b(?:no(?=\W*$| ?[,.!]| (?:thank|that|i\b|need|more|problem))|nope|nah|nothing (?:else|more)"
    r"|(?:don'?t|do not|won'?t) (?:think i )?(?:need|want)|not (?:right now|now|at this|today|for))"
    r"|没有?(?:什么|其他|别的)?(?:问题|事|了)|没有?(?:其他|别的)|不[用错]|不需要"
)
_ENGLISH = """
a again all alright am amazing and anything are assistance assisting at awesome be been big
brilliant bunch but can cool d day did do does done else enough evening everything excellent
fantastic fine fixed for from good got great has have help helped helpful helping helps i info
information is it job just kind later ll looks lot lovely m many me more much my need needed
nice night now of oh ok okay one perfect perfectly quick re really right s
saved so sounds such super support sure that the then think this time to today ton too ve very
want wanted was we weekend well what will with wonderful work worked works wow yeah yep yes you your
"""
_CHINESE = """
非常 十分 真的 实在 太 很 多 感 了 啦 啊 呀 哦 嗯 哈 吧 呢 喽 咯 哟 好 的 你 您 们 我 那 这 些 就 是
帮助 帮忙 帮 解答 回答 服务 耐心 信息 提供 知道 明白 清楚 收到 了解 有 问题 其他 别 暂时 先 可以
行 棒 不错 完美 搞定 解决 已经 都 大 真 需要 下次 祝 愉快 够 对 ok
"""
_POLITE = re.compile(
    rf"\b(?:{'|'.join(_ENGLISH.split())})\b"
    rf"|{'|'.join(sorted(_CHINESE.split(), key=len, reverse=True))}|[\W_]"
)
_THANKS = re.compile(
    r"\b(?:thanks?|thx|appreciated?|(?:good)?bye|that.{0,9} all)\b|谢|再见|辛苦|拜拜"
)
# A question, a command, a detail or a complaint.
_GOES_ON = re.compile(
    rf"[?\d]|\b(?:please|can|could|what|now \w+ \w+|but|again|instead|same|still|also|too\W*$)\b"
    rf"|(?:^|[,.!;] ?|\band ){VERB}"
    r"|\b(?:no|not|nothing|never|cannot)\b|n't\b|[不没未]"
    r"|[吗呢请再也改换但](?!见)|什么|多少|哪|啥|一下|继续|帮我(?!们?[了大])"
)


def is_closing(text: str) -> bool:
    """Whether it only thanks or takes leave. "Thanks, now do staging" asks for more."""
    if len(text) > _LONGEST:
        return False
    folded = one_spelling(text)
    rest = _CLOSING.sub(" ", _DECLINES.sub(" ", folded))
    return bool(_CLOSING.search(folded)) and not _POLITE.sub("", rest)


def gives_thanks(text: str) -> bool:
    """Looser than a closing: it thanks, may say more, and does not seem to ask."""
    if len(text) > _LONGEST:
        return False
    folded = one_spelling(text)
    return bool(_THANKS.search(folded)) and not _GOES_ON.search(_DECLINES.sub(" ", folded))
