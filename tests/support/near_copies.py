"""Finding test sentences that a training sentence nearly repeats."""

import re
from collections import Counter, defaultdict

# Dice's coefficient. A changed word in a sentence of six, or a few added ones, stays above it.
ALIKE = 0.75


def _grams(text):
    letters = re.sub(r"[\W_]", "", text.casefold())
    size = 3 if letters.isascii() else 2
    return {letters[at : at + size] for at in range(len(letters) - size + 1)} or {letters or text}


def near_copies(trained, tested):
    """Each pair of a training text and a test text that share most of their letters' runs."""
    tested, holders = list(tested), defaultdict(list)
    sizes = [len(_grams(text)) for text in tested]
    for at, text in enumerate(tested):
        for gram in _grams(text):
            holders[gram].append(at)
    pairs = []
    for text in trained:
        grams = _grams(text)
        shared = Counter(at for gram in grams for at in holders.get(gram, ()))
        pairs += [
            (text, tested[at])
            for at, count in shared.items()
            if 2 * count >= ALIKE * (len(grams) + sizes[at])
        ]
    return pairs
