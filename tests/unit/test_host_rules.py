"""Skills are read as their hosts read them, and what a host hides is never offered."""

import pytest

from tests.support.skill_files import write, write_skill
from turnstream.contract.skills import Load
from turnstream.skills.catalog.sources import HostRules, read_local, read_named, read_path
from turnstream.skills.catalog.sync import check
from turnstream.skills.loading import find_item, load_item


@pytest.mark.parametrize(
    ("host", "offered"),
    [
        (None, ["licensed", "plain"]),
        ("claude-code", ["explicit", "licensed", "plain"]),
        ("codex", ["plain", "scoped"]),
    ],
)
async def test_a_skill_that_its_own_files_switch_off_is_left_out(tmp_path, host, offered):
    comment = "<!-- Copyright\n  2026 -->\n\n"
    write(tmp_path / "a/SKILL.md", f"{comment}---\nname: licensed\n---\nGo.")
    write(tmp_path / "b/SKILL.md", f"{comment}---\ndisable-model-invocation: true\n---\nGo.")
    write(tmp_path / "scoped/SKILL.md", "---\npaths:\n  - '**/*.tf'\n---\nGo.")
    for name, value in (("explicit", "false"), ("plain", "true # or: false")):
        policy = f"policy:\n  allow_implicit_invocation: {value}\n"
        write(write_skill(tmp_path, name).parent / "agents/openai.yaml", policy)
    found = await read_local([tmp_path], HostRules(host=host))
    assert sorted(found.items) == offered
    assert len(found.skipped) == 5 - len(offered)


async def test_a_skill_that_was_already_parsed_can_still_be_switched_off(tmp_path):
    folder = write_skill(tmp_path, "a").parent
    first = (await read_path(tmp_path)).source()
    rules = HostRules(hidden=lambda name, path: f"{name} is off")
    assert (await read_path(tmp_path, first, rules=rules)).source().skipped[0].reason == "a is off"
    write(folder / "agents/openai.yaml", "policy: {allow_implicit_invocation: false}")
    assert (await read_path(tmp_path, first)).source().entries == ()


async def test_plugins_keep_their_skills_apart_and_their_folders_are_filled_in(tmp_path):
    body = "Run ${CLAUDE_SKILL_DIR}/go.sh with ${CLAUDE_PLUGIN_ROOT}/lib."
    for plugin in ("red", "blue"):
        write(tmp_path / plugin / ".claude-plugin/plugin.json", f'{{"name": "{plugin}"}}')
        write_skill(tmp_path / plugin / "skills", "review", body=body)
    write_skill(tmp_path / "red/skills", "ship")
    write_skill(tmp_path / "red/.claude/skills", "own")
    found = await read_local([tmp_path, tmp_path / "red/.claude/skills"])
    assert sorted(found.items) == ["blue:review", "own", "red:review", "red:ship"]
    assert find_item(found.items, "ship").key == "red:ship"
    key = "blue:review"
    loaded = await load_item(found.items[key], found.entries[key], Load(name=key), found.read_blobs)
    assert loaded.text.endswith(f"{tmp_path}/blue/skills/review/go.sh with {tmp_path}/blue/lib.")


def test_a_file_that_a_host_found_gets_the_hosts_name_for_it(tmp_path):
    files = {"by-folder": write_skill(tmp_path, "a"), "git:sync": write(tmp_path / "b.md", "Pull.")}
    assert list(read_named(files, "claude-code").items) == ["by-folder", "git:sync"]


async def test_a_check_names_broken_files_first_then_hidden_folders_and_warns_of_a_cut(tmp_path):
    for name in "ab":
        write_skill(tmp_path / "skills/.curated", name)
    write(tmp_path / ".github/workflows/ci.yml", "")
    write(tmp_path / "z/z/z/SKILL.md", b"\xff\xfe")
    cut = write_skill(tmp_path, "count", "Count the # of open tickets")
    write_skill(tmp_path, "quoted", '"Count the # of open tickets"')
    write_skill(tmp_path, "noted", "Fix #12 in C#\n# a comment\n  # and another")
    checked = check("default", [(await read_path(tmp_path)).source()])
    broken, hidden = checked.skipped
    assert broken.kind == "unreadable"
    assert (hidden.origin, "holds 2 skills" in hidden.reason) == (
        f"{tmp_path}/skills/.curated",
        True,
    )
    assert [notice.origin for notice in checked.warnings] == [str(cut)]
