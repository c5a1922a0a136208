"""Telling a user's own lines from the logs, stack traces and code that they pasted.

Each line gets a score for how much it looks like a machine's output. Pasted text comes in blocks,
so the lines are then labelled together: changing from one kind to the other has a cost.
"""

import re
from collections import Counter
from itertools import groupby

from turnstream.message.lines import TIMESTAMP, line_shape, machine_score

# Of a longer message, only this many lines at each end are read.
_LINES_READ = 500
_LINE_CHARACTERS = 300
_CHANGE_COST = 1.6
# People write before or after what they paste.
_EDGE_BONUS = 2.0
_REPEATED_SHAPE = 2.0
_CLEARLY_OWN, _RATHER_PASTED, _CLEARLY_PASTED = -2.0, 0.5, 1.5
_FENCED = 100.0
_TELLING_LINES = 3
_FENCE = re.compile(r"(`{3,}|~{3,})(?:[\w+#.-]{1,20}(?=[ \t\r]*\n))?")
# Within one line: a fence, a time of day, or a trace.
_MAY_HOLD_A_PASTE = re.compile(r"```|~~~|:\d|Traceback")
_COLOUR = re.compile(r"\x1b\[[0-9;]{0,20}[A-Za-z]")
FAULT = re.compile(
    r"error|exception|fatal|fail|panic|denied|refused|cannot|can't|unable|not found|no such"
    r"|timed? ?out|invalid|killed|crash|ERR\b|错误|异常|失败|錯誤|異常|失敗|超时|无法",
    re.IGNORECASE,
)
_NOISE = re.compile(rf"{TIMESTAMP}|\b0x[0-9a-f]+|\b[0-9a-f-]{{12,}}\b")


def separate(text: str) -> tuple[str, list[str]]:
    """The user's own text, and the lines that they pasted."""
    if text.isprintable() and not _MAY_HOLD_A_PASTE.search(text):
        return text.strip(), []
    lines = _lines(text)
    if len(lines) < 2 and not any(fenced for _, fenced in lines):
        return text.strip(), []
    heads = [_ends(line) for line, _ in lines]
    shapes = [line_shape(head) for head in heads]
    repeats = Counter(shapes)
    scores = [
        _FENCED if inside else machine_score(head) + _repetition(shape, repeats)
        for head, (_, inside), shape in zip(heads, lines, shapes, strict=True)
    ]
    if max(scores) < _CLEARLY_PASTED and sum(score > _RATHER_PASTED for score in scores) < 2:
        return text.strip(), []
    # Beside a line that is clearly a person's, an unclear one on its own is part of the paste.
    runs = _own_runs(_label(scores))
    clear = [run for run in runs if min(scores[place] for place in run) <= _CLEARLY_OWN]
    # With no clear one, a line that reports a fault belongs to the paste too.
    unclear = [run for run in runs if not all(FAULT.search(heads[place]) for place in run)]
    if not clear and unclear:
        clear = [min(reversed(unclear), key=lambda run: min(scores[place] for place in run))]
    own = {place for run in clear for place in run}
    return (
        "\n".join(line for place, (line, _) in enumerate(lines) if place in own).strip(),
        [head for place, head in enumerate(heads) if place not in own],
    )


def telling_lines(lines: list[str]) -> str:
    """The last few distinct lines that report a fault, or else the first few of all."""
    faults = [line for line in lines if FAULT.search(line)]
    cleaned = (" ".join(_NOISE.sub("", line).split()) for line in faults[::-1] or lines)
    distinct = {re.sub(r"\d+", "", line): line for line in cleaned if line}
    return "\n".join(list(distinct.values())[:_TELLING_LINES])


def _lines(text: str) -> list[tuple[str, bool]]:
    """The lines that are not blank, and whether each is in a fence."""
    lines = []
    parts = _FENCE.split(_COLOUR.sub("", text), _LINES_READ)
    opened = ""
    for fence, part in zip(["", *parts[1::2]], parts[::2], strict=True):
        opened = fence if not opened else "" if fence.startswith(opened) else opened
        found = part.splitlines() if opened else _without_run_ons(part.splitlines())
        lines += [(line.rstrip(), bool(opened)) for line in found if line.strip()]
    del lines[_LINES_READ:-_LINES_READ]
    return lines


_PASTE_START = re.compile(rf"(?<![\w\[])(?=\[?{TIMESTAMP}\S* +\W?[A-Z]{{4}}|Traceback \(most)")


def _without_run_ons(lines: list[str]) -> list[str]:
    """A paste may begin on the question's line, or have lost its line breaks."""
    return [*_PASTE_START.split(lines[0], _LINES_READ), *lines[1:]] if lines else []


def _ends(line: str) -> str:
    half = _LINE_CHARACTERS // 2
    return line if len(line) <= _LINE_CHARACTERS else f"{line[:half]} {line[-half:]}"


def _repetition(shape: str, repeats: Counter[str]) -> float:
    return 0 if not shape else _REPEATED_SHAPE * min(repeats[shape] - 1, 2) / 2


def _label(scores: list[float]) -> list[bool]:
    """Whether each line was pasted, by the cheapest labelling of them all (Viterbi)."""
    own = pasted = 0.0
    changes = []
    for place, score in enumerate(scores):
        changes.append((pasted + _CHANGE_COST < own, own + _CHANGE_COST < pasted))
        edge = _EDGE_BONUS if place in (0, len(scores) - 1) and score < _CLEARLY_PASTED else 0
        own, pasted = (
            min(own, pasted + _CHANGE_COST) + score - edge,
            min(pasted, own + _CHANGE_COST),
        )
    labels = [pasted < own]
    for changed in changes[:0:-1]:
        labels.append(labels[-1] != changed[labels[-1]])
    return labels[::-1]


def _own_runs(pasted: list[bool]) -> list[list[int]]:
    runs = groupby(range(len(pasted)), pasted.__getitem__)
    return [list(run) for is_pasted, run in runs if not is_pasted]
