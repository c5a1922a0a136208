"""Removing the reasoning that some models write out before their answer."""

import re

_NAMES = "think|thinking|thought|thoughts|reasoning|reflection|scratchpad"
# A tag next to a backtick is being talked about.
_TAG = re.compile(
    rf"""
    (?=[<◁\[])(?<!`)(?:
        (?P<opens>
            <(?:\w{{1,12}}:)?(?:{_NAMES})(?:[ ][^<>\n]{{0,200}}+)?> | ◁think▷ | \[THINK\]
          | <\|begin_of_thought\|> | <\|channel\|>analysis
        )
      | </(?:\w{{1,12}}:)?(?:{_NAMES})> | ◁/think▷ | \[/THINK\]
      | <\|end_of_thought\|> | <\|channel\|>final(?:<\|message\|>)?
    )(?!`)
    """,
    re.IGNORECASE | re.VERBOSE,
)


def without_reasoning(text: str) -> str:
    kept, start, opened = [], 0, None
    for tag in _TAG.finditer(text):
        if tag["opens"]:
            opened = opened or tag
            continue
        if opened:
            kept.append(text[start : opened.start()])
        elif start or text.count("```", 0, tag.start()) % 2:
            kept.append(text[start : tag.start()])
        # Otherwise the chat template wrote the opening tag, and all before this is reasoning.
        start, opened = tag.end(), None
    rest = text[start:]
    if opened:
        before = text[start : opened.start()]
        if not before.rpartition("\n")[2].strip() and before.count("```") % 2 == 0:
            rest = before  # It starts a line, so the reply was cut off in its reasoning.
    return "\n".join([*kept, rest])
