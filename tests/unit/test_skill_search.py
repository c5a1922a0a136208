"""Ranking by words, the rerank, and the text of a result. The encoder's part is in test_router."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from turnstream.message.text import estimate_tokens
from turnstream.skills.catalog.item import Item
from turnstream.skills.ranking import Index, Options, render_search, search
from turnstream.skills.ranking.result import Usage

ITEMS = [
    Item("pdf-forms", description="Fill in PDF forms and extract their fields."),
    Item("pdf-merge", description="Merge several PDF files into one document."),
    Item("deploy", description="Ship the service to production."),
    Item("deploy-docs", description="Deploy the deploy guide, and deploy its pictures."),
    Item("km-plot", description="Draw a KM estimate for a clinical trial."),
    Item("kmeans", description="Cluster rows of a table."),
    Item("周报", description="整理本周的工作，写成周报。"),
    Item("review", description="审查代码并给出意见。"),
    Item("thai", description="แปลภาษาไทย"),
    Item("hindi", description="हिन्दी अनुवाद"),
    Item("russian", description="Перевод документов"),
    Item("korean", description="문서 번역"),
    Item("createIssue", "mcp", "Open a ticket in the tracker.", server="tracker"),
]
INDEX = Index(ITEMS)
RANKERS = [Options("hybrid"), Options("bigram")]


def keys(query, index=INDEX, **how):
    return [hit.key for hit in search(index, query, None, **how).hits]


@pytest.mark.parametrize("options", RANKERS)
@pytest.mark.parametrize(
    ("typed", "key"),
    [
        ("deploy", "deploy"),
        (" DEPLOY ", "deploy"),
        ("PdfMerge", "pdf-merge"),
        ("pdf_merge", "pdf-merge"),
        ("create-issue", "mcp__tracker__createIssue"),
        ("mcp__tracker__createIssue", "mcp__tracker__createIssue"),
    ],
)
def test_an_exact_name_comes_first_however_popular_its_rivals(typed, key, options):
    rivals = {item.key: 1000 for item in ITEMS if item.key != key}
    usage = Usage(rivals, rivals, {key: 100}, rivals)
    first = search(INDEX, typed, None, options=options, usage=usage).hits[0]
    assert (first.key, first.score) == (key, 1)


@pytest.mark.parametrize(
    ("query", "key"),
    [
        ("合并文件", "pdf-merge"),
        ("check my code", "review"),
        ("帮我写一下这周的周报", "周报"),
        ("ภาษาไทย", "thai"),
        ("अनुवाद", "hindi"),
        ("перевод", "russian"),
        ("번역", "korean"),
        ("ＭＥＲＧＩＮＧ ｆｉｌｅｓ", "pdf-merge"),
    ],
)
def test_words_alone_find_an_item_in_any_script_and_across_the_two_languages(query, key):
    assert keys(query)[0] == key


def test_any_member_of_a_synonym_group_adds_the_rest_and_latin_words_match_whole():
    options = Options(synonyms=[["甲乙丙", "km"]])
    assert keys("甲乙丙") == []
    assert keys("甲乙丙", options=options) == ["km-plot"]
    index = Index([*ITEMS, Item("other", description="甲乙丙")])
    assert "other" in keys("km", index, options=options)
    assert "other" not in keys("kmeans", index, options=options)


def test_the_bigram_ranker_weighs_name_trigger_and_description_as_three_two_one():
    index = Index([Item("zebra-x"), Item("t", trigger="zebra"), Item("d", description="zebra")])
    hits = search(index, "zebra", None, options=Options("bigram")).hits
    assert [hit.key for hit in hits] == ["zebra-x", "t", "d"]
    # Half, a third and a sixth, after the scaling that keeps scores under 1.
    assert [hit.score for hit in hits] == pytest.approx([0.4575, 0.3183, 0.1635], abs=1e-4)


def test_a_scope_keeps_to_one_kind():
    assert keys("open a ticket", scope="mcp") == ["mcp__tracker__createIssue"]
    assert keys("createIssue", scope="skill") == []


@pytest.mark.parametrize(
    "usage",
    [
        Usage(uses={"y": 3}),
        Usage(group_uses={"y": 3}),
        Usage(warm={"y"}),
        Usage(failures={"x": 1}),
    ],
)
def test_use_settles_a_tie(usage):
    index = Index([Item(name, description="Resize photographs.") for name in "xy"])
    assert keys("resize photographs", index) == ["x", "y"]
    assert keys("resize photographs", index, usage=usage) == ["y", "x"]


def test_a_favourite_never_buries_a_plainly_better_match():
    favourite = {"pdf-merge": 10**6}
    usage = Usage(favourite, favourite, {"pdf-forms": 50}, favourite)
    assert keys("fill in a pdf form", usage=usage)[0] == "pdf-forms"


def test_when_nothing_fits_it_says_so_and_offers_the_most_used():
    ranking = search(INDEX, "xylophone quokka", None, usage=Usage({"deploy": 2, "周报": 5}))
    assert (ranking.hits, ranking.popular) == ((), ("周报", "deploy"))
    assert render_search(ranking, INDEX.items).startswith("0 of 13 matched: nothing fits.")


def test_a_result_has_five_short_lines_and_names_only_cuts_most_of_it():
    about = "Convert a spreadsheet to another format, keeping formulas and styles, " * 9
    index = Index([Item(f"converter-{number}", description=about) for number in range(30)])
    ranking = search(index, "convert a spreadsheet", None, usage=Usage(warm={"converter-1"}))
    text = render_search(ranking, index.items)
    count, *lines, how_to_load = text.splitlines()
    assert count == "30 of 30 matched; the best 5:"
    assert [40 <= estimate_tokens(line) <= 60 for line in lines] == [True] * 5
    assert lines[0].startswith("1. converter-1 [skill] Convert") and lines[0].endswith(", warm)")
    assert "capability_load" in how_to_load
    names = render_search(ranking, index.items, names_only=True)
    assert estimate_tokens(names) <= 0.4 * estimate_tokens(text)


def test_an_index_built_from_an_older_one_ranks_like_a_new_one():
    edited = [*ITEMS[2:], Item("pdf-merge", description="Split a PDF into pages.")]
    for options in RANKERS:
        keys("pdf", options=options)
        for query in ("pdf pages", "fill forms", "deploy guide"):
            assert search(Index(edited, INDEX), query, None, options=options) == search(
                Index(edited), query, None, options=options
            )


@given(st.text(), st.sampled_from([item.description for item in ITEMS]), st.sampled_from(RANKERS))
def test_scores_fall_in_order_and_are_the_sum_of_their_reasons(noise, known, options):
    hits = search(INDEX, f"{known} {noise}", None, options=options).hits
    scores = [hit.score for hit in hits]
    assert scores == sorted(scores, reverse=True) and all(0 <= score <= 1 for score in scores)
    assert scores == pytest.approx([sum(hit.why.values()) for hit in hits], abs=1e-3)
