"""What a search makes of names, steps, questions and earlier turns, by words alone."""

from collections import Counter

import numpy as np
import pytest
from msgspec import structs

from turnstream.contract.errors import InvalidInput
from turnstream.contract.skills import Loaded, Ranked, Searched, Used
from turnstream.skills.catalog.item import Item
from turnstream.skills.evaluate import Labelled, Trial, read_labelled
from turnstream.skills.ranking import Index, Options, render_search, search
from turnstream.skills.ranking.learned import MOST_LEARNED, pack_query, surplus
from turnstream.skills.ranking.query import read_query
from turnstream.skills.state.counters import agent_table, expired
from turnstream.skills.state.session import Session, fold
from turnstream.skills.state.topic import topic_of
from turnstream.skills.state.warm import DAY_MS

ITEMS = [
    Item("pdf", description="Fill in forms and merge documents."),
    Item("docx", description="Edit Word documents."),
    Item("helm-charts", description="Package a service as a Helm chart for Kubernetes."),
    Item("release-notes", description="Write release notes from a changelog."),
    Item("报销", description="整理发票，填写报销单。"),
    Item("軟體測試", description="為軟體撰寫單元測試。"),
    Item("git_commit", "mcp", "Record changes to the repository in a commit.", server="git"),
    Item("git_diff", "mcp", "Show changes since a commit.", server="git", read_only=True),
    Item("fetch", "mcp", "Download a page.", server="web"),
]
INDEX, TRIAL = Index(ITEMS), Trial(ITEMS, Options(), None)
HELM = "package the service as a Helm chart"
COMMIT, DIFF = "mcp__git__git_commit", "mcp__git__git_diff"


def suggested(query, *earlier):
    return {hit.key for hit in TRIAL.search(query, earlier).hits if hit.fits}


@pytest.mark.parametrize(
    ("query", "keys"),
    [
        ("git_commit git_diff", {COMMIT, DIFF}),
        (f"select:{DIFF},pdf", {DIFF, "pdf"}),
        ("Release Notes, 报销 and docx", {"release-notes", "报销", "docx"}),
        ("I need the pdf and docx skills for this", {"pdf", "docx"}),
        ("run git_diff before helm-charts", {DIFF, "helm-charts"}),
        (" ".join(item.key for item in ITEMS), {item.key for item in ITEMS}),
    ],
)
def test_a_search_that_names_several_items_returns_each(query, keys):
    assert suggested(query) == keys


def test_each_step_gets_a_suggestion():
    both = suggested(f"{HELM}, then write release notes from the changelog")
    assert both == {"helm-charts", "release-notes"}


def test_traditional_and_simplified_find_each_other():
    assert TRIAL.search("我要整理發票").hits[0].key == "报销"
    assert TRIAL.search("撰写单元测试").hits[0].key == "軟體測試"
    assert suggested("報銷") == {"报销"}


def test_a_question_that_only_reads_is_not_offered_a_tool_that_writes():
    assert suggested("what changes are in the repository since the last commit") <= {DIFF}
    assert TRIAL.search("what did I change since the last commit").hits[0].key == DIFF
    assert COMMIT in suggested("commit the changes to the repository")
    assert COMMIT in suggested("what should I use to commit changes to the repository")


@pytest.mark.parametrize(
    "question",
    [
        "Hey, what did you commit to the repository?",
        "any changes in the last commit to the repository?",
        "I wonder which changes the commit recorded in the repository",
        "I was away. Do we have a commit with changes to the repository?",
    ],
)
def test_a_question_reads_however_it_opens(question):
    assert "writes" in next(hit for hit in TRIAL.search(question).hits if hit.key == COMMIT).why
    assert COMMIT not in suggested(question)


def test_what_is_refused_is_not_suggested():
    assert suggested(f"don't {HELM}, write release notes from the changelog") == {"release-notes"}
    assert suggested("don't use git_commit, only git_diff") == {DIFF}


@pytest.mark.parametrize(
    ("query", "key"),
    [
        ("Avoid surprises: write release notes from the changelog", "release-notes"),
        ("upgrade without breaking the Helm chart of the Kubernetes service", "helm-charts"),
        ("I don't want to miss the release notes from the changelog", "release-notes"),
    ],
)
def test_what_is_only_feared_is_still_searched(query, key):
    assert suggested(query) == {key}


def test_no_word_of_a_refusal_is_lost():
    query = read_query("don't send an email, post it in Slack", Options())
    assert "send an email" in query.text and 0 < query.terms["email"] < query.terms["slack"]


def test_a_name_is_suggested_when_it_is_asked_for_and_not_when_it_is_only_said():
    trial = Trial(
        [*ITEMS, Item("night-shift", description="Hand over to on-call.")], Options(), None
    )
    for text, fits in (
        ("night-shift keeps restarting by itself, find out why", False),
        ("why is the night-shift container down?", False),
        ("please use night-shift for this", True),
        ("is the night-shift skill any good here?", True),
        ("用 night-shift 处理一下", True),
    ):
        assert any(hit.fits for hit in trial.search(text).hits) == fits, text


def test_a_bare_answer_brings_up_nothing_new():
    assert not suggested("commit it", "rename the variable") | suggested("yes", "rename it")
    assert suggested("commit it", HELM) <= {"helm-charts"}


def test_a_suggestion_that_is_not_opened_fades_and_a_weak_one_is_not_carried():
    assert not suggested("try again", HELM, "yes", "go on", "why?")
    weak = Searched(
        search_id="1",
        catalog="c",
        query_hash="",
        signature="",
        matches=(Ranked("a", 0.5, True, {}),),
        matched=1,
        cached=False,
        tokens=0,
        suggested=("a",),
        lead=(0.3,),
    )
    topic = topic_of(fold(Session(), weak), "c", 0)
    assert (topic.leads, topic.offered, topic.ignored) == ({"a": 0.3}, set(), {"a": 1})


def test_when_nothing_matches_the_servers_are_named():
    text = render_search(search(INDEX, "zebra migration", None), INDEX.items)
    assert "git (2), web (1)" in text


def test_an_excluded_item_is_not_returned_even_by_name():
    for query in ("helm-charts", HELM):
        hits = search(INDEX, query, None, exclude=["Helm Charts"]).hits
        assert "helm-charts" not in [hit.key for hit in hits]


@pytest.mark.parametrize(
    "message", ["now the same for staging", "try again", "改成三个副本", "why?", "use port 8443"]
)
def test_a_follow_up_inherits_the_topic(message):
    assert suggested(message, HELM) == suggested(message, HELM, "yes") == {"helm-charts"}
    assert TRIAL.search(message, (HELM,)).follow_up and not suggested(message)


@pytest.mark.parametrize(
    "message", ["thanks!", "ok thanks, you rock", "谢谢", "hello", "what time is it in Oslo?"]
)
def test_thanks_and_other_matters_inherit_nothing(message):
    assert not suggested(message, HELM) and not TRIAL.search(message, (HELM,)).follow_up


def test_a_new_topic_wins_and_is_then_the_one_followed():
    notes = "ok, write release notes from the changelog"
    assert suggested(notes, HELM) == suggested("try again", HELM, notes) == {"release-notes"}


def test_the_topic_fades_with_time_and_follows_loads_and_failures():
    searched = Searched(
        search_id="1",
        catalog="c",
        query_hash="",
        signature="",
        matches=(Ranked("a", 0.7, True, {}),),
        matched=1,
        cached=False,
        tokens=0,
        suggested=("a",),
        firm=("a",),
        lead=(0.3,),
    )
    session = fold(Session(), searched)
    leads = [topic_of(session, "c", minutes * 60_000).leads.get("a") for minutes in (0, 60, 180)]
    assert leads == [0.3, 0.15, None] and not topic_of(session, "other", 0).leads
    session = fold(session, Loaded(key="b", catalog="c", part="brief", tokens=0))
    assert set(topic_of(session, "c", 0).offered) == {"a", "b"}
    session = fold(session, Used(key="a", catalog="c", ok=False))
    assert set(topic_of(session, "c", 0).offered) == {"b"}
    for turn in range(1, 6):
        idle = structs.replace(searched, turn=turn, time=turn, matches=(), suggested=(), firm=())
        session = fold(session, idle)
    assert not topic_of(session, "c", 5).leads


def test_every_replica_frees_the_same_queries_of_an_item_over_its_bound():
    queries = [pack_query(v) for v in np.random.default_rng(0).normal(0, 0.05, (500, 384))]
    assert not surplus(queries[:MOST_LEARNED])
    extra = surplus(queries)
    assert extra == surplus(Counter(reversed(queries))) and 0 < 500 - len(extra) < MOST_LEARNED


def test_an_agents_table_expires_once_no_plan_reads_it():
    table = agent_table("c", "agent", 1000)
    assert not expired(table, 1007 * DAY_MS) and expired(table, 1100 * DAY_MS)
    assert not expired("skills:totals:c", 1100 * DAY_MS)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "\ufeffConversation,Query,Skill\r\n1,one,a\r\n2,other,\r\n1,two,a|b\r\n"),
        ("a.tsv", "query\trelevant\tearlier\ntwo\ta|b\tone\n"),
        (
            "a.jsonl",
            '{"query": "two", "relevant": ["a", "b"], "earlier": [{"role": "user", "text": "one"},'
            '{"role": "assistant", "text": "and?"}]}',
        ),
        ("a.jsonl", '{"turns": [{"text": "one"}, {"text": "two", "relevant": ["a", "b"]}]}'),
    ],
)
def test_conversations_are_read_from_every_kind_of_file(tmp_path, name, content):
    (tmp_path / name).write_text(content, "utf-8")
    assert read_labelled(tmp_path / name)[-1] == Labelled("two", ("a", "b"), ("one",))


def test_a_file_with_no_labels_is_refused_by_name(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"query": "one"}')
    with pytest.raises(InvalidInput, match="relevant"):
        read_labelled(tmp_path / "a.jsonl")
