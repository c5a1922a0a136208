"""Set phrases that sound like feelings.

An offer of more help is a question by form alone, which models hear in English as curiosity.
"""

import re2

_OFFERS = [
    r"(?:is there |(?:do you )?need |(?:can|may) i help(?: you)? with )?anything (?:else|more)",
    r"(?:(?:do you have|are there) )?any (?:\w+ )?questions",
    r"would you (?:prefer|like (?:me|an?|any|more|some|help|to (?:know|see|hear|try)))",
    r"(?:do you )?want me to|shall (?:i|we)|should i (?:also|go ahead|proceed|continue)",
    r"(?:what|how) (?:else |more )?(?:(?:can|may) i (?:help|assist|do for)|would you like)",
    r"(?:does|did) (?:that|this) (?:help|answer|work for you|make sense|sound|look)",
]
_SENTENCE = re2.compile(rf"(?im)(^|[.!?] +)(?:{'|'.join(_OFFERS)})\b[^.!?\n]{{0,120}}\?".encode())

_COURTESIES = [
    r"thank(?:s| you)(?: \w+){0,2}(?: for\b|[.!]?$)|(?:i|we) (?:\w+ )?(?:appreciate|value) you",
    r"(?:that's an? |what an? )?(?:great|good|excellent) (?:question|catch|point)",
    r"(?:i'm |i am |i'd be )?(?:always )?(?:happy|glad) to|(?:i )?hope (?:this|that|you)",
    r"have an? \w+ (?:day|evening|weekend)|good luck|(?:please )?(?:feel free|let me know)",
    r"(?:非常|十分|再次)?(?:感[谢謝]|[谢謝多][谢謝])|很高[兴興][为為能]|[问問]得好|好[问問][题題]",
    r"希望.{0,12}[帮幫]|祝[你您]",
]
_COURTESY = re2.compile(rf"(?i)(?:{'|'.join(_COURTESIES)})".encode())
_TURNS_BAD = re2.compile("(?i)but|however|unfortun|sadly|sorry|但|不[过過]|可惜|憾|歉".encode())


def is_courtesy(sentence: str) -> bool:
    data = sentence.encode(errors="replace")
    return bool(_COURTESY.match(data)) and not _TURNS_BAD.search(data)


def without_offers(prose: str) -> str:
    return str(_SENTENCE.sub(rb"\1", prose.encode(errors="replace")).decode())
