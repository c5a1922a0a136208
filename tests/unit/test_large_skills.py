"""However a skill is written, it is parsed once and in little memory."""

import json
import tracemalloc

import pytest

from turnstream.contract.errors import InvalidInput
from turnstream.message.text import estimate_tokens
from turnstream.skills.catalog.item import Item
from turnstream.skills.catalog.sources.skill_file import parse_skill
from turnstream.skills.loading import render
from turnstream.skills.loading.outline import Outline
from turnstream.skills.loading.render import render_load

SIZE = 2_000_000


@pytest.mark.parametrize("piece", ["- a\n", "> ", "- ", "# a\n", "|a|\n", "[", "`", "a. ", "好。"])
def test_a_brief_of_any_body_takes_memory_of_a_few_times_its_size(piece):
    item = Item("large", body=piece * (SIZE // len(piece.encode())))
    tracemalloc.start()
    brief = render_load(item)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert estimate_tokens(brief) <= 800
    assert peak < 5 * SIZE


def test_a_skill_is_parsed_once_for_all_of_its_loads(monkeypatch):
    item = Item("once", body="".join(f"## Part {n}\nStep {n}.\n" for n in range(5000)))
    brief = render_load(item)
    monkeypatch.delattr(render, "Outline")
    monkeypatch.delattr(render, "mechanical_brief")
    assert render_load(item) == brief
    assert render_load(item, section="Part 4321").endswith("Step 4321.")


def test_headings_are_found_in_every_form_and_never_in_code():
    outline = Outline(
        "Top\n===\nIntro\nmore.\n- one\n- two\n  ```sh\n# no\n  ```\n\n---\n## C# ##\n"
        "| a |\n|---|\n\n    code\n\n~~~\n```\n# no\n~~~\n> Said.\n\nLast\n---\n#tag"
    )
    assert [(each.depth, each.title, list(outline.prose(each))) for each in outline.sections] == [
        (0, "", []),
        (1, "Top", ["Intro\nmore.", "one", "two"]),
        (2, "C#", ["Said."]),
        (2, "Last", ["#tag"]),
    ]


def test_a_section_inside_one_of_the_same_title_comes_once():
    assert render_load(Item("a", body="# Go\n## Go\nNow."), section="Go").count("Now.") == 1


def test_huge_front_matter_is_refused_by_name():
    with pytest.raises(InvalidInput, match="front matter is over 65,536"):
        parse_skill('---\ndescription: "' + "[" * SIZE + '"\n---\n', "a")


def test_a_tools_shared_definition_cannot_multiply_its_load():
    shared = {"description": "x" * 100_000, "enum": list(range(100_000))}
    arguments = {f"a{number}": {"$ref": "#/$defs/shared"} for number in range(300)}
    body = json.dumps({"$defs": {"shared": shared}, "properties": arguments})
    assert len(render_load(Item("tool", "mcp", body=body, server="s"))) < len(body)
