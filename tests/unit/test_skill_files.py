import contextlib
import json
import os

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.skill_files import write, write_skill
from turnstream.contract.codec import encode
from turnstream.contract.errors import InvalidInput, TooLarge
from turnstream.contract.limits import MAX_FILE_BYTES
from turnstream.skills.catalog import entries as catalog
from turnstream.skills.catalog.entries import Source, replace_sources
from turnstream.skills.catalog.sources import folders, read_local, read_path
from turnstream.skills.catalog.sources.skill_file import parse_skill


def reasons(found):
    return " | ".join(f"{skip.origin}: {skip.reason}" for skip in found.skipped)


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("description: Use when: it breaks", "Use when: it breaks"),
        ("description: @team owns this", "@team owns this"),
        ("description: >-\n  One\n  line.", "One line."),
        ("description: |\n  Two\n  lines: yes", "Two\nlines: yes"),
        ("description: >\n\tTabbed\n\tblock", "Tabbed block"),
        ("description:\n  Starts below\n  and goes on", "Starts below and goes on"),
        ("description: 'It''s quoted' # note", "It's quoted"),
        ('description: "Say "hi" twice"', 'Say "hi" twice'),
        ('description: "Fast" is the aim', '"Fast" is the aim'),
        ('description: "\\ud83d\\ude00 ok"', "😀 ok"),
        ("description: Fixes issue #12 in C# code # note", "Fixes issue #12 in C# code"),
        ("description: [WIP] drafts", "[WIP] drafts"),
        ("description:\n  - one\n  - 'two'", "one; two"),
        ("description: no", "no"),
        ("description：中文冒号", "中文冒号"),
        ("Description:tight", "tight"),
        ("description: See\nhttps://example.com/a", "See https://example.com/a"),
        ("description: outer\nmetadata:\n  description: inner", "outer"),
        ("description: null", "The body."),
    ],
)
def test_a_description_reads_as_its_writer_meant(written, meant):
    assert parse_skill(f"---\nname: a\n{written}\n---\nThe body.", "x").item.description == meant


@pytest.mark.parametrize("field", ["when_to_use", "whenToUse", "when-to-use"])
def test_every_spelling_of_the_trigger_is_read(field):
    assert parse_skill(f"---\n{field}: on Fridays\n---", "a").item.trigger == "on Fridays"


def test_without_front_matter_the_folder_and_first_paragraph_serve():
    item = parse_skill("# Title\n\nFirst\nparagraph.\n\nSecond.", "folder").item
    assert (item.name, item.description) == ("folder", "First paragraph.")


def test_front_matter_that_never_ends_is_named():
    with pytest.raises(InvalidInput, match="never ends"):
        parse_skill("---\nname: a\n# Body", "a")


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.text("ab :#'\"@-[]{}|>\\中\n", min_size=1).filter(lambda text: text.strip(" \n-")),
    st.sampled_from(["'", '"', "|", ">"]),
)
def test_what_yaml_quotes_is_read_back(text, style):
    written = yaml.dump({"description": text}, default_style=style, allow_unicode=True, width=20)
    read = parse_skill(f"---\n{written}---\n", "a").item.description
    assert read.split() == text.split()


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(["---\n", "name:", "description: ", *"\n\"'|>-\\ a\0#[&*!"])))
def test_any_text_is_a_skill_or_a_named_error(pieces):
    with contextlib.suppress(InvalidInput):
        item = parse_skill("---\n" + "".join(pieces), "a").item
        assert json.loads(encode(item))["name"]


async def test_a_file_saved_on_windows_is_the_same_skill(tmp_path):
    clean = "---\nname: 周报\ndescription: >\n  写周报\n  和总结\n---"
    write(tmp_path / "clean/周报/SKILL.md", clean)
    write(tmp_path / "saved/周报/skill.md", "\ufeff" + clean.replace("\n", "\r\n"))
    first, second = [await read_local([tmp_path / root]) for root in ("clean", "saved")]
    assert first.items["周报"].description == "写周报 和总结"
    assert first.entries["周报"].content == second.entries["周报"].content


async def test_folders_count_at_any_depth_and_flat_files_only_in_the_root(tmp_path):
    write_skill(tmp_path / "a/b/c", "deep")
    write(tmp_path / "flat.md", "---\ndescription: Flat.\n---\n")
    write(tmp_path / "README.md", "# Not a skill")
    write(tmp_path / "a/nested.md", "---\ndescription: Not in the root.\n---\n")
    write(tmp_path / "manual/SKILL.md", "---\ndisable-model-invocation: Yes\n---\nBy hand.")
    found = await read_local([tmp_path])
    assert sorted(found.items) == ["deep", "flat"]
    assert "README.md: no front matter" in reasons(found)
    assert "disable-model-invocation" in reasons(found)


async def test_links_are_followed_once_and_loops_end(tmp_path):
    root = tmp_path / "root"
    write_skill(root, "here")
    elsewhere = write_skill(tmp_path / "elsewhere", "linked")
    write_skill(tmp_path, "beside-the-root")
    (root / "linked").symlink_to(elsewhere.parent)
    (root / "file").mkdir()
    (root / "file/SKILL.md").symlink_to(write_skill(tmp_path / "store", "by-file"))
    (root / "loop").symlink_to(root)
    (root / "up").symlink_to(tmp_path)
    (root / "self").symlink_to(root / "self")
    found = await read_local([root, tmp_path / "elsewhere", root / "here"])
    assert sorted(found.items) == ["by-file", "here", "linked"]
    assert [skip.reason for skip in found.skipped] == ["a link to nothing"]


async def test_resources_leave_out_what_is_hidden_or_outside(tmp_path):
    folder = write_skill(tmp_path / "root", "a").parent
    write(folder / "scripts/run.sh", "echo hi")
    write(folder / "logo.png", b"\x89PNG\0")
    write(folder / "huge.txt", b"x" * (MAX_FILE_BYTES + 1))
    write(folder / ".env", "KEY=secret")
    write(folder / ".git/config", "secret")
    write_skill(folder, "inner")
    (folder / "env.txt").symlink_to(folder / ".env")
    (folder / "out.txt").symlink_to(write(tmp_path / "outside.txt", "secret"))
    (folder / "alias.sh").symlink_to(folder / "scripts/run.sh")
    os.mkfifo(folder / "pipe")
    found = await read_local([tmp_path / "root"])
    stored = {path: found.blobs.get(blob) for path, blob in found.entries["a"].files.items()}
    assert stored == {
        "alias.sh": b"echo hi",
        "huge.txt": None,
        "logo.png": None,
        "scripts/run.sh": b"echo hi",
    }
    assert not any(b"secret" in blob for blob in found.blobs.values())
    assert "huge.txt: over the limit of 2 MiB" in reasons(found)


async def test_the_earlier_root_wins_a_name_and_the_other_is_reported(tmp_path):
    first = write_skill(tmp_path / "z", "deploy", "Near.")
    second = write_skill(tmp_path / "a", "deploy", "Far.")
    found = await read_local([tmp_path / "z", tmp_path / "a"])
    assert found.items["deploy"].description == "Near."
    assert reasons(found).startswith(f"{second}: shadowed by {first}")


async def test_an_unchanged_folder_is_not_parsed_again(tmp_path, monkeypatch):
    write(write_skill(tmp_path, "a").parent / "notes.md", "Notes.")
    first = (await read_path(tmp_path)).source()
    monkeypatch.delattr(folders, "parse_skill")
    again = await read_path(tmp_path, first)
    assert (again.source(), again.blobs) == (first, {})


async def test_a_file_or_root_that_breaks_keeps_its_last_good_entries(tmp_path):
    root = tmp_path / "root"
    skill = write_skill(root, "a")
    first = (await read_path(root)).source()
    skill.write_bytes("说明".encode("gbk"))
    broken = (await read_path(root, first)).source()
    root.rename(tmp_path / "moved")
    gone = (await read_path(root, broken)).source()
    assert first.entries == broken.entries == gone.entries
    assert "not UTF-8" in reasons(broken)
    assert "does not exist" in reasons(gone)
    with pytest.raises(InvalidInput, match="does not exist"):
        await read_path(root)


async def test_too_many_items_are_refused_by_name(tmp_path, monkeypatch):
    monkeypatch.setattr(catalog, "MAX_CATALOG_ITEMS", 2)
    for name in "abc":
        write_skill(tmp_path, name)
    with pytest.raises(TooLarge, match="at most 2 items"):
        await read_path(tmp_path)


@pytest.mark.parametrize(
    ("synced", "order"), [("b", "abc"), ("d", "abcd"), ("ac", "abc"), ("ca", "cab"), ("db", "adbc")]
)
def test_synced_sources_keep_their_place_or_take_the_order_given(synced, order):
    sources = replace_sources([Source(name) for name in "abc"], [Source(name) for name in synced])
    assert "".join(source.name for source in sources) == order
