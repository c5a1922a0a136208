"""Telling a user's own lines from the logs, stack traces and code that they pasted.

Each line gets a score for how much it looks like a machine's output. Pasted text comes in blocks,
so the lines are then labelled together: changing from one kind to the other has a cost.
"""

import re
from collections import Counter

from turnstream.message.lines import TIMESTAMP, line_shape, machine_score

# Of a longer message, only this many lines at each end are read.
_LINES_READ = 500
_LINE_CHARACTERS = 300
_CHANGE_COST, _CHANGE_COST_AT_GAP = 1.6, 0.6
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
    lines, fenced, gaps = _lines(text)
    if len(lines) < 2 and not any(fenced):
        return text.strip(), []
    heads = [_ends(line) for line in lines]
    shapes = [line_shape(head) for head in heads]
    repeats = Counter(shapes)
    scores = [
        _FENCED if inside else machine_score(head) + _repetition(shape, repeats)
        for head, inside, shape in zip(heads, fenced, shapes, strict=True)
    ]
    if max(scores) < _CLEARLY_PASTED and sum(score > _RATHER_PASTED for score in scores) < 2:
        return text.strip(), []
    pasted = _label(scores, gaps)
    # Beside a line that is clearly a person's, an unclear one on its own is part of the paste.
    runs = [_trimmed(run, scores) for run in _own_runs(pasted)]
    clear = [run for run in runs if min(scores[place] for place in run) <= _CLEARLY_OWN]
    # With no clear one, a line that reports a fault belongs to the paste too.
    unclear = [run for run in runs if not all(FAULT.search(heads[place]) for place in run)]
    if not clear and unclear:
        clear = [min(reversed(unclear), key=lambda run: _unlikeness(run, scores, gaps))]
    own = {place for run in clear for place in run}
    return (
        "\n".join(line for place, line in enumerate(lines) if place in own).strip(),
        [head for place, head in enumerate(heads) if place not in own],
    )


def telling_lines(lines: list[str]) -> str:
    """The last few distinct lines that report a fault, or else the first few of all."""
    faults = [line for line in lines if FAULT.search(line)]
    cleaned = (" ".join(_NOISE.sub("", line).split()) for line in faults[::-1] or lines)
    distinct = {re.sub(r"\d+", "", line): line for line in cleaned if line}
    return "\n".join(list(distinct.values())[:_TELLING_LINES])


def _lines(text: str) -> tuple[list[str], list[bool], list[bool]]:
    """The lines that are not blank; whether each is in a fence; whether a gap comes before it."""
    lines: list[str] = []
    fenced: list[bool] = []
    gaps: list[bool] = []
    parts = _FENCE.split(_COLOUR.sub("", text), _LINES_READ)
    opened = ""
    for fence, part in zip(["", *parts[1::2]], parts[::2], strict=True):
        opened = fence if not opened else "" if fence.startswith(opened) else opened
        gap, found = True, part.splitlines()
        if len(found) > 2 * _LINES_READ:
            found = found[:_LINES_READ] + found[-_LINES_READ:]
        for line in found if opened else _without_run_ons(found):
            if line.strip():
                lines.append(line.rstrip())
                fenced.append(bool(opened))
                gaps.append(gap)
            gap = not line.strip()
    if len(lines) > 2 * _LINES_READ:
        for each in (lines, fenced, gaps):
            del each[_LINES_READ:-_LINES_READ]
    return lines, fenced, gaps


_PASTE_START = re.compile(rf"(?<![\w\[])(?=\[?{TIMESTAMP}\S* +\W?[A-Z]{{4}}|Traceback \(most)")


def _without_run_ons(lines: list[str]) -> list[str]:
    """A paste may begin on the question's line, or have lost its line breaks."""
    return [*_PASTE_START.split(lines[0], _LINES_READ), *lines[1:]] if lines else []


def _ends(line: str) -> str:
    half = _LINE_CHARACTERS // 2
    return line if len(line) <= _LINE_CHARACTERS else f"{line[:half]} {line[-half:]}"


def _repetition(shape: str, repeats: Counter[str]) -> float:
    return 0 if not shape else _REPEATED_SHAPE * min(repeats[shape] - 1, 2) / 2


def _label(scores: list[float], gaps: list[bool]) -> list[bool]:
    """Whether each line was pasted, by the cheapest labelling of them all (Viterbi)."""
    own = pasted = 0.0
    changes = []
    for place, score in enumerate(scores):
        change = _CHANGE_COST_AT_GAP if gaps[place] else _CHANGE_COST
        changes.append((pasted + change < own, own + change < pasted))
        edge = _EDGE_BONUS if place in (0, len(scores) - 1) else 0
        own, pasted = min(own, pasted + change) + score - edge, min(pasted, own + change)
    labels = [pasted < own]
    for changed in changes[:0:-1]:
        labels.append(labels[-1] != changed[labels[-1]])
    return labels[::-1]


def _own_runs(pasted: list[bool]) -> list[list[int]]:
    runs: list[list[int]] = []
    for place, is_pasted in enumerate(pasted):
        if not is_pasted:
            if place == 0 or pasted[place - 1]:
                runs.append([])
            runs[-1].append(place)
    return runs


def _trimmed(run: list[int], scores: list[float]) -> list[int]:
    """Without the ends of a paste, which can ride along with a request that they touch."""
    most = max(_RATHER_PASTED, min(scores[place] for place in run))
    own = [place for place in run if scores[place] <= most]
    return list(range(own[0], own[-1] + 1))


def _unlikeness(run: list[int], scores: list[float], gaps: list[bool]) -> float:
    """Lower for a run that is more likely the request: one that stands apart, at either end."""
    after = run[-1] + 1
    apart = gaps[run[0]] and (after == len(scores) or gaps[after])
    at_end = run[0] == 0 or after == len(scores)
    return min(scores[place] for place in run) - apart - 2 * at_end
