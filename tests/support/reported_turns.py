"""Turns that were once misjudged, with the signals that are right. Never train on these."""

PUSHBACK = ("complaint", "correction")
REPORTED = {
    "now it scrolls too fast": PUSHBACK,
    "the banner doesn't show up": PUSHBACK,
    "leave those comments in": PUSHBACK,
    "说是保存了，表里却是空的": PUSHBACK,
    "READ THE ERROR MESSAGE!!!": PUSHBACK,
    "you cannot be bloody serious right now": PUSHBACK,
    "Olvídalo, lo hago yo.": ("giving_up",),
    "push": (None,),
    "push it": (None,),
    "force push": (None,),
    "Let's do it": (None,),
    "no thanks, I'll push it myself": (None,),
    "why do you pass the context in here?": (None,),
    "It's not that I don't like it.": (None,),
    "好的，你真是帮我大忙了呢！": ("thanks",),
}
