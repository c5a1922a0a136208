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
_POLITELY = r"(?:(?:please|(?:can|could|would) you|i (?:want|need|would like) to|and|so|now),? )*"
_ASKS_TO_READ = re.compile(
    rf"^\W*{_POLITELY}(?:what(?! about)|which|who|when|where|why|how (?:many|much|long|big|old)"
    r"|is|are|was|were|did|does|has|have (?:i|we|there)|show|list|display|view|see|tell me"
    r"|look up|check (?:if|whether))\b"
    r"|^\W*(?:请|帮我|给我|我想|麻烦)*(?:查看|查询|查一?下|看看|看一?下|列出|显示)"
    r"|[了过有是](?:什么|哪些|啥|多少|谁)|有没有|是否|是不是|在哪|什么时候|[了过][吗没]",
    re.IGNORECASE,
)
_VERB = f"(?:{'|'.join(sorted(_WRITES))})"
# "What is the best way to delete it?" and "show the diff and commit it" do ask for a change.
_ASKS_TO_WRITE = re.compile(
    rf"(?:\b(?:to|and|then|please|you|(?:do|can|should) (?:i|we))|[,.;?]) {_VERB}\b"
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
