"""Offers of more help: questions by form alone, which models hear in English as curiosity."""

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


def without_offers(prose: str) -> str:
    return str(_SENTENCE.sub(rb"\1", prose.encode(errors="replace")).decode())
