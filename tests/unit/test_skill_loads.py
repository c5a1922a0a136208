"""What `capability_load` gives a model."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from turnstream.contract.errors import InvalidInput, NotFound
from turnstream.message.text import estimate_tokens
from turnstream.skills.catalog.item import Item
from turnstream.skills.loading.lookup import find_item, find_resource
from turnstream.skills.loading.render import render_load, render_resource
from turnstream.skills.loading.written_brief import accept_brief

FILLER = "More detail follows in this sentence, at some length. " * 40
BODY = f"""\
# Backups
Run `pg_dump -Fc app > /srv/app.v1.dump` every night. {FILLER}

## Restore
Stop the service first. {FILLER}

```sh
# not a heading
pg_restore --clean app.dump
```

### Checks
Count the rows.

## 清理
删除三十天前的备份。其余的保留。
"""
SKILL = Item(
    "db-backup",
    description="Back up the database.",
    body=BODY,
    folder="/srv/skills/db-backup",
    resources=("notes.md", "scripts/dump.sh"),
)
WRITTEN = """\
## Purpose and triggers
Nightly backups.
## Abilities
{}
## Constraints
Stop the service.
## Parameters and paths
None.
## What was left out
Restore."""


def test_a_brief_has_every_heading_and_first_sentence_and_no_code_block():
    brief = render_load(SKILL)
    assert [line for line in brief.splitlines() if line.startswith("#")] == [
        "# Backups",
        "## Restore",
        "### Checks",
        "## 清理",
    ]
    assert "Run `pg_dump -Fc app > /srv/app.v1.dump` every night." in brief
    assert "删除三十天前的备份。" in brief
    assert "pg_restore" not in brief
    assert "full=true" in brief.splitlines()[-1]


@given(st.integers(1, 300), st.sampled_from(["One more step comes here. ", "这里还有一个步骤。"]))
def test_a_brief_has_from_300_to_800_tokens(sections, sentence):
    section = sentence * (200 // sections + 1)
    body = "".join(f"## Part {number}\n{section}\n\n" for number in range(sections))
    assert 300 <= estimate_tokens(render_load(Item("long", body=body))) <= 800


def test_a_short_skill_comes_whole_and_so_does_a_long_one_when_asked():
    body = "# Go\n```sh\nmake ship\n```"
    assert render_load(Item("short", body=body)).endswith(body)
    assert render_load(SKILL, full=True).endswith(BODY.strip())


@pytest.mark.parametrize("title", ["Restore", "restore", "## Restore"])
def test_a_section_comes_with_its_subsections_and_wins_over_full(title):
    text = render_load(SKILL, section=title, full=True)
    assert "# not a heading\npg_restore" in text and text.endswith("Count the rows.")
    assert "pg_dump" not in text


def test_every_load_names_the_folder_and_its_files():
    loads = [render_load(SKILL, **how) for how in ({}, {"full": True}, {"section": "清理"})]
    for text in [*loads, render_resource(SKILL, "notes.md", b"Hello")]:
        assert "Folder: /srv/skills/db-backup\nFiles: notes.md, scripts/dump.sh" in text


@pytest.mark.parametrize(
    "ref", ["./scripts/dump.sh", "scripts\\dump.sh", "/srv/skills/db-backup/scripts/dump.sh"]
)
def test_a_file_is_found_however_its_path_is_spelt(ref):
    assert find_resource(SKILL, ref) == "scripts/dump.sh"


@pytest.mark.parametrize("ref", ["../other/notes.md", "scripts/../../notes.md", "/notes.md"])
def test_no_ref_leads_out_of_the_folder(ref):
    with pytest.raises(NotFound):
        find_resource(SKILL, ref)


def test_a_file_that_is_not_text_is_refused_by_name():
    with pytest.raises(InvalidInput, match=r"notes\.md is not UTF-8 text"):
        render_resource(SKILL, "notes.md", b"\x89PNG\0")


def test_a_wrong_name_section_or_ref_is_answered_with_the_nearest():
    with pytest.raises(NotFound, match="nearest are: db-backup"):
        find_item({"deploy": Item("deploy"), SKILL.key: SKILL}, "db-bakup")
    with pytest.raises(NotFound, match='nearest are: "Restore"'):
        render_load(SKILL, section="Restoring")
    with pytest.raises(NotFound):
        render_load(SKILL, section="not a heading")
    with pytest.raises(NotFound, match=r"nearest are: scripts/dump\.sh"):
        find_resource(SKILL, "dump.sh")


def test_a_tool_gives_its_callable_name_and_arguments():
    schema = {"properties": {"title": {"type": "string"}, "urgent": {"type": "boolean"}}}
    body = json.dumps(schema | {"required": ["title"]})
    text = render_load(Item("open", "mcp", body=body, server="tracker"))
    assert "Call it as: mcp__tracker__open" in text
    assert text.endswith("- title (string, required)\n- urgent (boolean, optional)")


def test_a_name_on_two_servers_needs_its_server():
    tools = {item.key: item for item in (Item("open", "mcp", server=name) for name in "ab")}
    with pytest.raises(InvalidInput, match="mcp__a__open, mcp__b__open"):
        find_item(tools, "open")
    assert find_item(tools, "Open", "b").server == "b"


@pytest.mark.parametrize("wrapping", ["{}", "<think>hm</think>Here:\n{}", "```markdown\n{}\n```"])
def test_a_written_brief_that_quotes_truly_is_accepted(wrapping):
    brief = WRITTEN.format("Runs `pg_restore --clean app.dump`.")
    assert accept_brief(SKILL, wrapping.format(brief)) == brief


@pytest.mark.parametrize(
    "reply",
    [
        WRITTEN.format("Runs `dropdb app`."),
        WRITTEN.format("Runs `pg_dump -F`."),
        WRITTEN.format("Pass --force to it."),
        WRITTEN.format("```sh\npg_restore --clean app.dump\n```"),
        WRITTEN.format(FILLER * 2),
        WRITTEN.replace("## Constraints", ""),
        "",
    ],
)
def test_a_written_brief_that_invents_or_breaks_the_form_is_not(reply):
    assert accept_brief(SKILL, reply) is None
