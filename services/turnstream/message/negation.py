"""The stretches of a request that say what the user does not want.

Only a refusal counts: "don't email him". A report that something did not happen, such as "why
didn't the email send", is still about that thing.
"""

import re

from turnstream.message.text import simplified

_CLAUSE_START = r"(?:^|(?<=[,.;:!?(。、-] )|(?<=[,.;:!?(。、])|(?<=\bbut )|(?<=\band ))"
_DONT = r"(?:don'?t|do not)"
# Model-written.
_ENGLISH_REFUSAL = (
    rf"(?:{_CLAUSE_START}(?:(?:ok|okay|no|so|just|actually|now|then) )?|\b(?:please|pls) )"
    rf"(?:{_DONT}|never(?! \w+ed\b| got\b)|skip(?= the)|let'?s not|forget(?: about)?(?= the))"
    r"(?! (?:forget|let|miss|know|understand|hesitate|see|get|have|you|i|we|they|think|remember)\b)"
    rf"|\b(?:i|we|you) (?:really |just )?{_DONT} (?:want|wanna|need|mean|care)"
    # Not wanting what one already has asks for something to be done about it.
    r"(?! (?:my|our|this|that|these|those)\b|[^,.;]{0,60} any ?(?:more|longer)"
    # Nor does one refuse what one fears to lose.
    r"| to (?:miss|forget|lose|break|be late)\b)"
    rf"|\byou (?:{_DONT} have to|shouldn'?t|should not|must not|mustn'?t|needn'?t)"
    r"|\b(?:did not|didn'?t) (?:ask|mean|want)|\bnot (?:asking|looking for|talking about)"
    r"|\bno need (?:to|for)|\brather (?:not|than)|\binstead of"
    rf"|{_CLAUSE_START}(?:(?:this|it|that)(?: is|'s) )?not(?= (?:an?|the|by|via|about|for)\b)"
    rf"|(?<=, )not(?= \w+(?:[,.;!]|$))|{_CLAUSE_START}no(?= \w+(?: please| needed)?(?:[,.;!]|$))"
)
_ENGLISH_SCOPE = r"(?: (?!(?:but|just|only|instead|then|and|so|because|i)\b)[\w'@-]+){1,7}"
_CHINESE_REFUSAL = (
    r"(?:(?<!要)不要|(?<!用)不用|(?<![需要])不需要|(?<!想)不想"
    r"|(?<![是要岂])不是(?=.{1,14}[,而 ]是|[要想让叫])"
    r"|不必|无需|不许|不准(?![确时备])|请勿|切勿|甭|[先暂]不|暂时不(?![能行])|(?<!有)没有?必要|用不着"
    r"|(?<![特分区类级性识告个差辨鉴判派离道])别(?![的人名墅处称扭]))(?!让我|忘|漏|错过|客气)"
    r"(?!\w{2,16}(?:删除|删掉|取消|移除|去掉))"
)
_CHINESE_SCOPE = r"(?:(?!而是|但|只|直接|就|改成|换成|了)[\w ]){1,14}"
_REFUSED = re.compile(
    rf"(?:{_ENGLISH_REFUSAL})({_ENGLISH_SCOPE})|{_CHINESE_REFUSAL}({_CHINESE_SCOPE})",
    re.IGNORECASE,
)
# Chinese may name the thing first: 邮件就不用发了.
_REFUSED_AFTERWARDS = re.compile(r"((?<!\w)\w{1,14}?)(?:不用\w{0,3}|(?:先?别|不要)\w{1,3})了(?!\w)")
# With a plain letter at the start of each branch, `re` skips the other places unread.
_MAY_REFUSE = re.compile(
    r"no(?<!\wno)t?\b|n'?t\b|never|skip|forget|rather|instead|不|别|勿|甭|无|没"
)
# Folding may change a text's length, and this does not.
_NARROW = str.maketrans("，；：！？（’", ",;:!?('")


def blanked(text: str, spans: list[tuple[int, int]]) -> str:
    for start, end in spans:
        text = text[:start] + "\n" * (end - start) + text[end:]
    return text


def refused_spans(text: str) -> list[tuple[int, int]]:
    text = simplified(text).translate(_NARROW)
    if not may_refuse(text):
        return []
    found = (*_REFUSED.finditer(text), *_REFUSED_AFTERWARDS.finditer(text))
    return [each.span(each.lastindex or 0) for each in found]


def may_refuse(text: str) -> bool:
    return _MAY_REFUSE.search(text.lower()) is not None
