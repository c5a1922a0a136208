"""How much one line looks like a machine's output, and how much like something a person wrote."""

import re

from turnstream.text import CJK

TIMESTAMP = r"(?:\d{4}[-/]\d\d[-/]\d\d[T ])?\d\d:\d\d:\d\d(?:[.,]\d{1,9})?Z?"

# Model-written. Each is a sign of a log, a stack trace, a shell or code, with its weight.
_MACHINE_SIGNS = [
    (
        4.0,
        rf"^\W{{0,3}}(?:[^\s{CJK}]+ +){{0,2}}\W?{TIMESTAMP}|^\W?\d{{4}}[-/]\d\d[-/]\d\d\b",
    ),
    (
        3.0,
        r"^.{0,60}?\b(?:TRACE|DEBUG|INFO|NOTICE|WARN|WARNING|ERROR|ERR!?|FATAL|SEVERE|CRITICAL)\b",
    ),
    (3.0, r"^\W{0,3}(?:PASS|FAIL|PASSED|FAILED|SKIPPED|BUILD \w+|[EWIF]\d{4} |[VDIWE]/\w|E {2,})"),
    (
        3.0,
        r"^\W{0,3}(?i:error|warning|warn|info|debug|fatal|panic|note|hint|help|remote)\b\S{0,12}[:\]]",
    ),
    (4.0, r'^\s*(?:at \S+.*[):\d]$|File ".*", line \d|Traceback \(|Caused by:|goroutine \d|#\d+ )'),
    (4.0, r"^\s*(?:Uncaught |Unhandled )?[\w.$]*(?:Error|Exception|Warning)(?::| in thread|$)"),
    (3.0, r"^\s*(?:During handling of the above|The above exception was|\.\.\. \d+ more)"),
    (2.5, r"^\W{0,8}[\w./\\-]+\.\w{1,5}(?::\d+|\(\d+,\d+\))"),
    (
        3.0,
        r"^\s*(?:[$%] |>>> |PS [A-Z]:|\w+@[\w.-]+[: ]|\[ *\d+[./]\d+\]|@@ |diff --git|Step \d+/)",
    ),
    (3.0, r'HTTP/\d|^\W?\d{1,3}(?:\.\d{1,3}){3}\b|^\s*[{\[]? ?"[^"]+" ?:|^\s*</?[a-z][^>]*>$'),
    (2.5, r"[{};(\[]$|^\s*[})\]]"),
    (2.5, r"^\s*(?:def|class|func|fn|function) \w+ ?[(:<{]|^\s*(?:const|let|var) \w+ ?[=:]"),
    (
        2.5,
        r"^\s*(?:import [\w.]+(?: as \w+)?$|from [\w.]+ import |#include|package [\w.]+$|//|/\*)",
    ),
    (
        2.5,
        r"^\s*[\w.\[\]]+ ?[-+:]?= ?\S|^\s*[\w.]+\(.*\)$|^\s*(?:SELECT|FROM|WHERE|JOIN|RUN|COPY) ",
    ),
    (2.0, r"^\s*[a-z][\w./\[\]-]*:(?: \S+)?$|^(?:npm|yarn|make|pip|g?cc|bash|sh)\b\S*[: ]"),
    (1.5, r"^[a-z][\w./\[\]-]*: |\w=\S+ +\w+=|\S {3,}\S|\S\t+\S|\.\.\.$"),
    (1.5, r"^(?: {2,}|\t)(?![-*•] |\d+[.)、])"),
    (
        1.5,
        r"^\W*[A-Z][a-z]+(?:ing|ed) \S*[\d/_.=-]\w|\b0x[0-9a-f]{4}|\b[0-9a-f]{12,}\b|\d ?[mµn]s\b",
    ),
]
_OWN_SIGNS = [
    (2.5, r"[?？]\W?$|[吗嗎呢吧]\W?$"),
    (2.0, r"(?i:(?<![\w/.-])(?:i|i'm|i've|i'd|me|my|we|our|us)(?![\w/=-]|\.\w))|[我咱]"),
    (
        1.5,
        r"(?i:^\W?(?:how|what|why|where|when|which|who|can|could|would|is|are|do|does|any)\b[ '])",
    ),
    (
        1.0,
        r"(?i:\b(?:please|pls|help|thanks|this|these|above|below)\b)|[请請帮幫]|[怎什][么麼]|如何",
    ),
    (
        1.0,
        r"(?i:\b(?:the|a|an|for|to|of|with|and|in|all|it)\b .*\b(?:the|a|an|for|to|of|with|and|in)\b )",
    ),
    (1.0, rf"[{CJK}]{{6}}|[，。！]|^[A-Z][a-z]+ .* [a-z]+[.!:]$"),
]
_SIGNS = [(weight, re.compile(sign)) for weight, sign in _MACHINE_SIGNS]
_SIGNS += [(-weight, re.compile(sign)) for weight, sign in _OWN_SIGNS]
_PLAIN_WORD = re.compile(
    rf"[{CJK}]|(?<!\S)[(\"'<]?[^\W\d_{CJK}]+(?:['’-][a-z]+)?[)\"'>.,:;?!]*(?!\S)"
)
_LIST_ITEM = re.compile(r"\s*(?:[-*•]|#+|\d{1,2}[.)、])\s*[^\W\d]")
_START = re.compile(r"\s*(\S+)")
_DIGITS = re.compile(r"\d+")
# The share of a line that is plain words counts this much, either side of one half.
_PLAIN_WEIGHT = 3.0


def machine_score(line: str) -> float:
    """Above zero for a machine's line, and below for a person's."""
    plain = sum(map(len, _PLAIN_WORD.findall(line))) / len("".join(line.split()) or " ")
    signs = sum(weight for weight, sign in _SIGNS if sign.search(line))
    return signs + _PLAIN_WEIGHT * (0.5 - plain)


def line_shape(line: str) -> str:
    """How it starts, since the lines of one log start alike. Empty for an item of a list."""
    start = _START.match(line)
    return "" if not start or _LIST_ITEM.match(line) else _DIGITS.sub("0", start[1])[:8]
