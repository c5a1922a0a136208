"""Whether a request only reads, and whether a tool writes. The word lists are model-written."""

import re

from turnstream.skills.catalog.item import Item
from turnstream.skills.ranking.terms import humps, words

_WRITING = """
add append apply approve archive assign book buy cancel checkout clear close commit copy create
delete deploy destroy disable drop edit enable fork insert install kill merge modify move patch pay
post publish purge push put rebase remove rename replace reset restart restore revert revoke save
send set stop submit uninstall update upload upsert write
"""
_READING = """
browse check count describe details diff fetch find get history info inspect list log lookup query
read retrieve search show status view
"""
_WRITES, _READS = frozenset(_WRITING.split()), frozenset(_READING.split())
_OPENING = (
    r"(?:(?:please|(?:can|could|would|may) (?:you|i|we)|i(?: want| need| would like|'d like) to"
    r"|let me|i wonder|i(?:'m| am| was) (?:wondering|curious)|do you know|remind me|just|quickly"
    r"|and|so|now|hey|hi|hello|ok|okay|wait|hm+|btw|sorry|quick question)[,:!]? )*"
)
_ASKS_TO_READ = re.compile(
    rf"(?:^\W*|[.!] ){_OPENING}(?:what(?! about)|which|who|when|where|why"
    r"|how (?:many|much|long|big|old)|is|are|was|were|did|does|has|(?:have|do) (?:i|we|there)"
    r"|any(?:thing|one|body)?|show|list|display|view|see|read|know|tell me|look (?:up|at)"
    r"|find out|check (?:if|whether|what|who|which))\b"
    r"|^\W*(?:请|帮我|给我|我想|麻烦)*(?:查看|查询|查一?下|看看|看一?下|列出|显示|知道)"
    r"|[了过有是的](?:什么|哪些|啥|多少|谁)|有没有|是否|是不是|在哪|什么时候|[了过][吗没]|^谁|^哪些|^有.+吗",
    re.IGNORECASE,
)
_VERB = f"(?:{'|'.join(sorted(_WRITES))}|fix|change|make|reply|schedule)"
# "What is the best way to delete it?" and "show the diff and commit it" do ask for a change.
_ASKS_TO_WRITE = re.compile(
    rf"(?:^|(?:\b(?:to|and|then|please|(?<!did )you|(?:do|can|should) (?:i|we))|[,.;?]) ){_VERB}\b"
    rf"|\b(?:for|of|about) {_VERB[:-1]}|creat|delet|updat|remov|sav|writ|mov)\w?ing\b"
    r"|怎[么样]|如何|把|(?:并|再|然后|就|帮我)(?:提交|删|创建|新建|发|改|修改|更新|添加|保存|推送)",
    re.IGNORECASE,
)


def only_reads(request: str) -> bool:
    return bool(_ASKS_TO_READ.search(request)) and not _ASKS_TO_WRITE.search(request)


def writes(item: Item) -> bool:
    """By what its server says of a tool, or else by the verb in its name."""
    if item.kind != "mcp" or item.read_only:
        return False
    name = {part.lower() for word in words(item.name) for part in humps(word)}
    return item.destructive or bool(name & _WRITES and not name & _READS)
