"""How much a message leans on the turns before it, and how much is left of those.

A linear model over common words and word pairs gives the odds, whatever the subject;
`tests/benchmarks/fit_leaning.py` makes its weights. It needs no encoder, so it also serves intents
that have only rules.
"""

import re
from functools import cache
from itertools import pairwise
from math import exp
from pathlib import Path

import msgspec

from turnstream.message.steps import CHINESE_VERB, VERB
from turnstream.message.text import CJK, estimate_tokens, one_spelling

WEIGHTS = Path(__file__).with_name("leaning.json")

_HALF_LIFE_MS = 60 * 60 * 1000
_FORGOTTEN = 0.25
_READ = 400  # characters
_SHORT = 12  # tokens
_WORD = re.compile(f"[{CJK}]|[^\\W{CJK}]+")
# Model-written: how people steer an agent, which the public dialogues seldom show.
_STEERS = re.compile(
    r"\b(?:again|retry|redo|instead|the same|same (?:for|thing|with)|another one|as well|still"
    r"|undo|revert|continue|go (?:on|ahead)|keep going|carry on|(?:what|how) about|one more"
    r"|(?:make|change|do|move|try|cancel|send) (?:it|that|them)|(?:that|this|the \w+) ones?"
    r"|^(?:\w+,? )?(?!is )\w+ (?:it|this|that|them)(?=\W*$)"
    r"|(?:did|does)(?: not|n'?t) work)\b|^(?:and|also|now) (?:for|with|in|on|to|the)\b"
    r"|\btoo\W*$|^(?:a (?:bit|little) )?(?:shorter|longer|earlier|later|more|less)\b"
    r"|改[成为到一]|换[成个一]|再[试来发做说查加改]|重[试新来]|继续|接着|同样|一样|也[要来发加做]"
    r"|还是不|别的|撤[销回]|[再更].{1,3}[一些]?点儿?\W*$|呢\W*$|第[一二三四五\d][个条项]|刚才|上面"
    r"|^(?:why|为什么|(?:in|use|with|without) \S+(?: \d+)?"
    r"|用.{1,3}|\w{1,2}吧|\w{1,5}一[点些]儿?)\W*$"
)
# Model-written: how a request of its own asks. A bare detail, given in answer, has none of these.
_ASKS = re.compile(
    rf"(?:^|[.!,] )\W*(?:{VERB}|(?:how|what|why|where|when|which|who|can|is|are|do|does|please)\b)"
    r"|\b(?:i|we)(?:'d|'m| am| would)* (?:want|need|like to|looking)\b|\b(?:tell|help|show) me\b"
    r"|帮|想[要找知了看查]|[我们](?:想|需要|要)|寻找|告诉我|怎[么样]|如何|什么|哪|多少|吗"
    rf"|^(?:请|把|{CHINESE_VERB})"
)


def faded(turns: float, elapsed_ms: int, each_turn: float = 0.5) -> float:
    """The share that is left of a topic, from 1 down to 0 once it is forgotten."""
    left: float = each_turn**turns * 0.5 ** (max(elapsed_ms, 0) / _HALF_LIFE_MS)
    return left if left >= _FORGOTTEN else 0.0


def leaning(request: str) -> float:
    """From 0 for a request that stands alone, to 1 for one that makes no sense by itself."""
    text = one_spelling(request[:_READ])
    if estimate_tokens(text) <= _SHORT and _STEERS.search(text):
        return 1.0
    weights = _weights()
    return 1 / (1 + exp(-sum(weights.get(name, 0) * size for name, size in features(text).items())))


def features(request: str) -> dict[str, float]:
    """Case and punctuation are left out, since they tell data sets apart rather than requests."""
    text = one_spelling(request[:_READ])
    found = _WORD.findall(text.replace("'", ""))
    words = ["0" if word[0].isdigit() else word for word in found]
    length = int(sum(1 if word.isascii() else 0.5 for word in words))
    pairs = map(" ".join, pairwise(["^", *words, "$"]))
    kind = f"{'asks' if _ASKS.search(text) else 'tells'} {'en' if text.isascii() else 'zh'}"
    # The words of a long message count for less each, or any long one would seem certain.
    each = min(1, (_SHORT / max(len(words), 1)) ** 0.5)
    ends = [f"^ {word}" for word in words[:1]]
    whole = [*ends, f"#{min(length.bit_length(), 5)}", f"#{kind}"]
    return dict.fromkeys([*words, *pairs], each) | dict.fromkeys(whole, 1.0)


@cache
def _weights() -> dict[str, float]:
    return msgspec.json.decode(WEIGHTS.read_bytes(), type=dict[str, float])
