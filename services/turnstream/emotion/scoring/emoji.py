"""The feeling that an emoji states. Models' vocabularies lack many of them, or never learnt them.

Emoji that only decorate, such as a tick or a rocket, state none.
"""

from turnstream.contract.emotion import Dimension

CLEAR = 0.85
# These are also used in play, or for tears of joy, so clear words outweigh them.
LOOSE = 0.6

EMOJI: dict[tuple[Dimension, float], str] = {
    (
        "pleasant",
        LOOSE,
    ): "😀😃😄😁😆😂🤣😊☺😇🥰😍🤩😘😚😋🤗🥳😎😌😻😸👍👏🙌🎉🎊❤♥🧡💛💚💙💜💕💖💗💓💞",
    ("sad", CLEAR): "😢😞😔☹🙁😥💔😿",
    ("sad", LOOSE): "😭😩😫😣😖🥲",
    ("angry", CLEAR): "😡😠🤬👿💢🖕😾",
    ("angry", LOOSE): "😤🙄😒👎🤦",
    ("anxious", CLEAR): "😨😰😟😧",
    ("anxious", LOOSE): "😱😬😓🙀",
    ("unwell", CLEAR): "🤮🤢🤒🤕",
    ("unwell", LOOSE): "😳🤧🥴🫣",
    ("confused", LOOSE): "😕🤔🤨😮😯😲🤯😵🫤⁉",
}


def emoji_feelings(prose: str) -> dict[Dimension, float]:
    found: dict[Dimension, float] = {}
    if not prose.isascii():
        for (dimension, strength), group in EMOJI.items():
            if any(emoji in prose for emoji in group):
                found.setdefault(dimension, strength)
    return found
