"""What the speaker says in a Markdown reply: no reasoning, code, tables, links, quotes or logs.

A Markdown parser takes seconds on the largest text, and would keep code and logs that were pasted
without a fence. Every pattern here is anchored or bounded, so time grows with the text alone.
"""

import re

from turnstream.emotion.scoring.reasoning import without_reasoning

_FENCED = re.compile(
    r"""
    (?:^[ \t]{0,16}(?:(?:[-*+]|\d{1,3}\.)[ ])? | (?=```[a-z]{1,16}$)(?<!`))
    (?P<fence>`{3,}+(?![^\n]*`)|~{3,}+(?![^\n]*~))
    [^\n]*+
    (?:\n(?![ \t]*+(?P=fence)(?![`~]*+\w+$))[^\n]*+)*+   # a fence with a language only opens
    (?:\n[ \t]*+[`~]++)?
    """,
    re.MULTILINE | re.VERBOSE,
)

_NOT_PROSE = re.compile(
    r"""
    ^(?:
        [ \t]*+(?:
            [|>](?![_.]<)                                              # tables, quotations
          | \[[^\]\n]{1,80}\]:[ ]                                      # link definitions
          | \[?\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d | \[?\d\d:\d\d:\d\d  # logs
          | [A-Z][a-z]{2}[ ]{1,2}\d{1,2}[ ]\d\d:\d\d:\d\d
          | \[?(?:ERROR|WARN|WARNING|INFO|DEBUG|FATAL|CRITICAL|FAIL|FAILED)\b(?![ ][A-Z]{2,}\b|[!?])
          | (?:error|warning|fatal|panic)(?:\[\w+\])?: | npm[ ](?:ERR!|WARN)
          | Traceback[ ]\( | File[ ]" | at[ ][\w.$<>]++[ ]?\( | [\w.]++(?<=Error|ption):[ ]
          | // | /\* | \#include | \#! | \$[ ] | \$\$ | \\\[ | [{}]    # code
          | (?:def|class|function|func|fn)[ ]\w++[ ]?[(:{] | (?:const|let|var)[ ]\w++[ ]?[=:]
          | import[ ][\w.]++(?:$|[ ]as[ ]) | from[ ][\w.]++[ ]import[ ]
          | [A-Za-z_][A-Za-z0-9_.\[\]]*+(?:[ ][-+:]?=[ ]|\([^\n]*\)$)
          | [^\n]*+(?:(?<=[{}])|(?<=[)\]"'];))
        )
      | (?:[ ]{4}|\t)[ \t]*+[\#%<]                                     # indented comments
      | (?![^\n]*+(?<=[.!?。！？]))(?:                                 # unless it ends a sentence:
            [^\n|]*+\|(?:[ ]|[^\n|]++\|)                               # tables with no outer bars
          | (?:[ ]{4}|\t)[ \t]*+(?![-*+][ ]|\d{1,3}[.)])[^\n]*?(?:[=_;]|\w\()   # indented code
        )
    )[^\n]*+
    """,
    re.MULTILINE | re.VERBOSE,
)

_MARKUP = re.compile(
    r"""
    ^[ \t]*+(?:\#{1,6}|[-*+•]|\d{1,3}[.)])[ ]++(?:\[[ x]\][ ])?   # headings, list markers
  | (?P<ticks>`{1,3})[^`\n]{1,400}+(?P=ticks)
  | !?\[[^\[\]\n]{0,200}+\]\([^()\s]{0,2000}+(?:[ ]"[^"\n]{0,200}+")?\)
  | (?:https?://|www\.)[!-~]*[A-Za-z0-9/=]
  | </?[A-Za-z][^<>\n]{0,200}+>
  | \*++ | __++ | ~~++ | [-=─]{3,}+
    """,
    re.MULTILINE | re.VERBOSE,
)

_COLOUR = re.compile(r"\x1b\[[0-9;]{0,32}m")
_GAP = re.compile(r"[^\S\n]{2,}|[^\S\n ]")
_WRAPPED = re.compile(r"(?<=[a-z,])\n ?(?=[a-z])")


def prose(markdown: str) -> str:
    """Plain text, in which a line break always ends a sentence."""
    lines = _COLOUR.sub("", without_reasoning(markdown)).splitlines()
    text = "\n".join(line for raw in lines if (line := raw.rstrip()))
    text = _MARKUP.sub("", _NOT_PROSE.sub("", _FENCED.sub("", text)))
    return _WRAPPED.sub(" ", _GAP.sub(" ", text)).strip()
