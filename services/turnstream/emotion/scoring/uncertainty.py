"""The speaker's own uncertainty, which emotion models mostly hear as neutral.

Only the first person counts, so "if you are not sure" and a closing "anything else?" do not.
"""

import re2

_VERY = r"(?:(?:really|honestly|still|just|actually|also|quite|a bit|a little|somewhat) ){0,2}"
_FULLY = r"(?:(?:entirely|completely|totally|fully|quite|really|exactly|too|so|very|yet|100%) )?"
_I_AM = rf"\b(?:i['’]?m|i am) {_VERY}"
_I_DO_NOT = rf"\bi {_VERY}(?:don['’]?t|do not) {_FULLY}"
_I_CANNOT = rf"\bi {_VERY}(?:can['’]?t|cannot|couldn['’]?t|could not) {_FULLY}"
_WHETHER = r"(?:if|whether|wh(?:y|at|ich|ere|en|o)|how)\b"

_CLAUSE = r"(?:^|[，。！？；：,.!?; ])(?:但是?|不过|只是)?"
_ADVERBS = (
    r"(?:[也还都真并就更]|其实|真的|实在|暂时|目前|现在|完全|仍然|一时|自己|确实|有点|有些){0,3}"
)
_WO = rf"(?:我们?|{_CLAUSE}){_ADVERBS}"

_UNSURE = [
    rf"{_I_AM}(?:not {_FULLY}(?:sure|certain|confident|clear|convinced)|unsure|uncertain)\b",
    rf"{_I_DO_NOT}(?:know(?: {_WHETHER}| for sure| the answer|[.,])|understand|follow[.,])",
    rf"{_I_CANNOT}(?:be (?:sure|certain)|say for (?:sure|certain)|figure out|make sense of)",
    rf"{_I_CANNOT}(?:tell|determine|work out|confirm) {_WHETHER}",
    rf"\bi {_VERY}have no (?:idea|clue)\b",
    rf"\b(?:unclear|not {_FULLY}clear) to me\b",
    rf"(?:^|[.!?] )not {_FULLY}sure {_WHETHER}",
    r"\b(?:could|can|would) you (?:please )?clarify\b|\bwhat do you mean\b",
    rf"{_WO}(?:不是?[太很大]?|无法|不能|不敢|没法|难以)(?:完全|十分)?(?:确定|確定|肯定)(?:[^性的时時]|$)",
    rf"我们?{_ADVERBS}(?:不是?[太很大]?|没太?|沒)(?:清楚|明白|理解|懂|看懂|听懂|弄清|搞清|搞懂)",
    rf"我们?{_ADVERBS}(?:不知道(?:[，。这那你您它为哪是]|$)|无法判断)",
    rf"{_WO}(?:拿不准|说不准|吃不准|搞不[懂清]|弄不[懂清]|没有?把握)",
    r"[你您](?:指的是|的意思是)[^。\n]{0,30}[？?]|能否澄清|澄清一下[^。\n]{0,30}[？?]",
]
_HEDGED = [
    r"\bi (?:may|might|could) (?:well )?(?:be (?:wrong|mistaken|missing)|have misunderstood)",
    rf"\bmy best guess\b|{_I_AM}(?:only )?guessing\b|\bi (?:doubt|suspect)\b",
    r"\bit(?:['’]s| is| remains) (?:still )?(?:unclear|uncertain|not clear|hard to (?:say|tell))\b",
    r"(?:我(?:可能|也许|或许)|(?:可能|也许|或许)是?我)(?:理解|记|弄|搞|想|看)?(?:错|有误)",
    r"我的?猜[测想]|我怀疑|很难说|不好说|[尚还]不(?:清楚|确定)",
]

_CUES = [
    (strength, re2.compile("(?im)" + "|".join(cues)))
    for strength, cues in ((0.6, _UNSURE), (0.35, _HEDGED))
]


def uncertainty(prose: str) -> float:
    data = prose.encode(errors="replace")
    return next((strength for strength, cue in _CUES if cue.search(data)), 0.0)
