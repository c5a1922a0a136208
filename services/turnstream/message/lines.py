"""How much one line looks like a machine's output, and how much like something a person wrote."""

import re

from turnstream.message.steps import VERB
from turnstream.message.text import CJK

TIMESTAMP = r"(?:\d{4}[-/]\d\d[-/]\d\d[T ])?\d\d:\d\d:\d\d(?:[.,]\d{1,9})?Z?"
_LEVEL = "TRACE|DEBUG|INFO|NOTICE|WARN|WARNING|ERROR|ERR|FATAL|SEVERE|CRITICAL"

# The signs are model-written, and each has a weight.
_SIGN_WEIGHTS = {
    # Logs
    rf"^\W{{0,3}}(?:[^\s{CJK}]+ +){{0,2}}\W?{TIMESTAMP}|^\W?\d{{4}}[-/]\d\d[-/]\d\d\b": 4.0,
    rf"^.{{0,60}}?\b(?:{_LEVEL})\b": 3.0,
    rf"^\W{{0,3}}(?i:{_LEVEL}|panic|note|hint|help|remote)\b\S{{0,12}}[:\]]": 3.0,
    r'HTTP/\d|^\W?\d{1,3}(?:\.\d{1,3}){3}\b|^\s*[{\[]? ?"[^"]+" ?:': 3.0,
    r"^\s*(?:[$%] |>>> |PS [A-Z]:|\w+@[\w.-]+[: ]|\[ *\d+[./]\d+\]|Step \d+/)": 3.0,
    r"^(?:npm|yarn|make|pip|g?cc|bash|sh)\b\S*[: ]|exit(?:ed with)? (?:code|status)": 2.0,
    r"^\W*(?:[A-Z][a-z]{2,}(?:ing|ed)|Successfully|Done|Found)\b.*[^.?!]$": 2.5,
    r"^[a-z][\w./\[\]-]*: |^\[[\w .:/-]+\] |\w=\S+ +\w+=|\S {3,}\S|\S\t+\S|\.\.\.$": 1.5,
    r"\b0x[0-9a-f]{4}|\b[0-9a-f]{12,}\b|\d ?[mµn]s\b": 1.5,
    # A CI step's heading, and a test run's summary
    r"^Run (?!th|it\b|all\b|again)[a-z./]\S*(?: [a-z-]\S*){0,2}$": 4.0,
    r"^\W*\d+ (?:passed|failed)\b.*\bin \d[\d.]* ?s\b": 4.0,
    # Stack traces
    r'^\s*(?:at \S.*[):\d]$|File ".*", line \d|Traceback \(|Caused by:|goroutine \d|#\d+ )': 4.0,
    r"^\s*(?:Uncaught |Unhandled )?[\w.$]*(?:Error|Exception|Warning)(?::| in thread|$)": 4.0,
    r"^\W{0,8}[\w./\\-]+\.\w{1,5}(?::\d+|\(\d+,\d+\))": 2.5,
    # Code, and what a terminal draws
    r"[{};(\[]$|^\s*[})\]]": 2.5,
    r"^\s*(?:[\w.\[\]]+ ?[-+:]?= ?\S|[\w.]+\(.*\)$|(?:SELECT|FROM|WHERE|JOIN|RUN|COPY) )": 2.5,
    r"^(?: {2,}|\t)(?![-*•] |\d+[.)、])|[⎿⏺❯│─└├✓✔✗]": 3.0,
    # A person's own words
    r"[?？吗嗎呢吧]\W?$": -2.5,
    r"(?i:(?<![\w/.-])(?:i|me|my|we|our|us)(?![\w/=-]|\.\w))|[我咱]": -2.0,
    rf"(?i:^{VERB} (?!fail|succe|complet|finish|start))": -1.0,
    r"(?i:\b(?:please|pls|help|thanks|this|these|above|below)\b)|[请請帮幫]|[怎什][么麼]": -1.0,
    rf"[{CJK}]{{6}}|[，。！]|^[A-Z][a-z]+ .* [a-z]+[.!:]$": -1.0,
}
_SIGNS = [(re.compile(sign), weight) for sign, weight in _SIGN_WEIGHTS.items()]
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
    signs = sum(weight for sign, weight in _SIGNS if sign.search(line))
    return signs + _PLAIN_WEIGHT * (0.5 - plain)


def line_shape(line: str) -> str:
    """How it starts, since the lines of one log start alike. Empty for an item of a list."""
    start = _START.match(line)
    return "" if not start or _LIST_ITEM.match(line) else _DIGITS.sub("0", start[1])[:8]
