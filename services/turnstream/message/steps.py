"""Splitting a request of several steps, at the words with which people join them."""

import re

from turnstream.message.text import estimate_tokens

MOST_STEPS = 5
_LEAST_TOKENS, _ENOUGH_TOKENS, _MOST_CHARACTERS = 3, 10, 200

# Model-written: verbs that begin a request.
_VERBS = """
add analy[sz]e book build calculate cancel check clean commit compare compute convert create debug
delete deploy design download draft draw edit email estimate explain export extract fetch find fix
generate get give list look make merge notify open order plan play plot post prepare publish push
put read recommend refactor remind remove rename reserve review run save scan schedule search send
set share show suggest summari[sz]e tell test translate turn update upload verify write
"""
_CHINESE_VERBS = """
帮 请 把 给 查 发 写 做 生成 创建 分析 计算 检查 评估 优化 设计 翻译 整理 总结 预订 订 推荐 提供
获取 搜索 找 转换 导出 部署 提交 安排 制定 了解 比较 对比 预测 监控 进行 设置 更新 删除 提醒 想
需要 希望 幫 請 給 發 寫 創建 計算 檢查 評估 設計 總結 預訂 訂 推薦 轉換
"""
VERB = f"(?:{'|'.join(_VERBS.split())})\\b"
CHINESE_VERB = f"(?:{'|'.join(_CHINESE_VERBS.split())})"
_JOINT = re.compile(
    r"(?:(?<=[,;.!?\n])|\band\b) ?(?:then|also|next|finally|lastly|afterwards?|after that|plus"
    r"|additionally|in addition|secondly|thirdly|separately|besides)\b,?"
    rf"|\bthen (?={VERB})|(?P<loose>,? (?:and|as well as)|[,;]) (?=(?:please |\w+ you )?{VERB})"
    r"|(?<=[.!?] )(?=(?:I|we)(?:'d| would)? also\b|(?:can|could) you also\b)"
    r"|然[后後]|接[着著]|并且|並且|[顺順]便"
    r"|(?<=[，。；！？,;.!?\s])(?:另外|此外|同[时時]|[还還]有|最[后後]|其次|之[后後]|以及|再(?!次)"
    r"|(?=我?们?[还還也](?:想|要|需要|希望)))"
    rf"|(?<![合归兼])(?:[并並再]|以及|同时)(?={CHINESE_VERB})"
    rf"|(?:^|(?<=\s))(?:[-*•]|\d[.)、]) ?(?={VERB}|{CHINESE_VERB})"
    rf"|(?:(?<=[.!] )|(?<=\n))(?={VERB} )|(?<=\n)\d[.)] (?=[A-Za-z ]{{12}})",
    re.IGNORECASE,
)
# After one of these, "and" or a comma joins verbs within the clause: "to read and write files".
_OPEN_CLAUSE = re.compile(
    rf"(?:\b(?<!want )(?<!need )(?<!like )to {VERB}[^.;]*|\b(?:that|which) [^.;,]*|\b{VERB})\Z",
    re.IGNORECASE,
)
_SENTENCE = re.compile(r".+?(?:[.!?](?=\s)|[。！？]|\Z)", re.DOTALL)


def split_steps(request: str) -> tuple[str, ...]:
    """The first five steps, or none if it has only one."""
    parts, start = [], 0
    for joint in _JOINT.finditer(request):
        part = request[start : joint.start()]
        if not (joint["loose"] and _OPEN_CLAUSE.search(part[-_MOST_CHARACTERS:])):
            parts.append(part)
            start = joint.end()
    openings = (_opening(part.strip(" \n,;，；、")) for part in (*parts, request[start:]))
    steps = tuple(
        dict.fromkeys(each for each in openings if estimate_tokens(each) >= _LEAST_TOKENS)
    )
    return steps[:MOST_STEPS] if len(steps) > 1 else ()


def _opening(step: str) -> str:
    """The last step often runs on into the details of them all."""
    opening = ""
    for sentence in _SENTENCE.findall(step[:_MOST_CHARACTERS]):
        if estimate_tokens(opening) < _ENOUGH_TOKENS:
            opening += sentence
    return opening
