"""Model-written lists of words that say little or nothing about which capability is wanted."""

_FILLERS = """
a about all also am an and any are as at be been being but by can could d did do does doing for
from had has have he her here him his how i if in into is it its just let ll m may me might must
my of on or our please re s shall she should so some such t than that the their them then there
these they this those to us ve very was we were what when where which while who whom whose why
will with would you your
"""

_VAGUE = """
able actually advice after again against already always another anyone anything anyway around ask
assist assistance assistant available away back bad based because before best better between both
care certain come comprehensive curious current currently day detailed didn different doesn don
done down during each easy either else enough especially even ever every everything exactly feel
few find first get give go going good got guidance guide happen help idea include info information
insight instead interested isn keep kind know last least like little long look lot love made make
many maybe mean more most much need never new next no not nothing now off offer old once one only
option other out over own particular people place possible pretty provide put quick quite rather
ready really recent regarding related relevant right said same say see seem several show since
someone something soon specific start still stuff suitable take tell thing think thought through
time today together too tool try turn two under understand until up upcoming use user various via
walk want way well whether within without won wonder work yet
afternoon agree ah ahead alright amazing appreciate awesome bye cheers continue cool correct
evening excellent fine glad goodbye great haha hello hey hi hmm lgtm lol mind morning nice night
nope oh ok okay perfect proceed sense sorry sounds sure thank thx tomorrow wait welcome wow wrong
yeah yep yes
"""

_CHINESE_FILLERS = """
帮我 帮忙 请问 给我 我们 你们 我想 我要 一下 一个 一份 一些 一点 这个 那个 这些 这份
这样 那样 怎么样 怎么办 怎么 怎样 如何 为什么 什么 哪些 可以 能否 能不能 是不是 有没有 需要 已经
现在 今天 然后 还是 就是 真的 非常 你好 您好 谢谢 多谢 感谢 再见 拜拜 早上好 下午好 晚上好
早安 晚安 好的 好吧 没问题 没事 不错 不对 不用 不客气 辛苦 继续 知道 明白 收到 对不起 抱歉
太棒 太好 很好 稍等 算了 再试 的 了 吗 呢 吧 啊 呀 哦 嗯 哈 啦
我 你 您 把 和 是 这 那 很 就 也 都
"""

_ABOUT_A_PASTE = """
above below broke broken cause code debug error explain fail failure fix issue log output problem
solve stack trace traceback 报错 错误 失败 原因 解决 修复 问题 日志 意思 看看 回事
上面 下面 异常 排查
"""

# Dropped from items and queries alike.
FILLERS = frozenset(_FILLERS.split())
CHINESE_FILLERS = tuple(sorted(_CHINESE_FILLERS.split(), key=len, reverse=True))
# Counted, but for less: a small catalogue cannot show how common these are.
VAGUE = tuple(_VAGUE.split())
# Words that only point at a pasted error.
ABOUT_A_PASTE = tuple(_ABOUT_A_PASTE.split())
