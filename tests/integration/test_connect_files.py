"""`connect --write` and `disconnect`, on hosts' files as people keep them."""

import json
import tomllib
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.skill_files import write
from turnstream.cli.connecting.connect import connect, disconnect
from turnstream.contract.errors import InvalidInput
from turnstream.hosts.connect.documents import JsonDocument

SETTINGS, STATE = "user/.claude/settings.json", "user/.claude.json"
HOOKS, CONFIG = "user/.codex/hooks.json", "user/.codex/config.toml"
PATCH = "user/.dsh/cordis.patch.yml"
OWN_HOOK = '"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say 完成"}]}]}'
OWN_SETTINGS = (
    f'{{\n\t{OWN_HOOK},\n\t"permissions": {{\n\t\t"allow": [],\n\t\t"deny": ["Skill(x)"]\n\t}},\n'
    '\t"skillListingBudgetFraction": 0.02,\n\t"skillOverrides": {"x": "user-invocable-only"}\n}'
)
OWN_CONFIG = """# my notes
model = "o9"  # the fast one

[mcp_servers.docs]
command = 'docs'
env = { KEY = "hunter2" }

# about skills
[[skills.config]]
name = "x"
enabled = false

[tui]
theme = "dark"
"""
KEPT = {
    "nothing yet": ("claude-code", {}),
    "tabs and a budget": ("claude-code", {SETTINGS: OWN_SETTINGS, STATE: '{"key":"hunter2"}'}),
    "from Notepad": ("claude-code", {SETTINGS: "\ufeff" + OWN_SETTINGS.replace("\n", "\r\n")}),
    "mixed line ends": ("claude-code", {SETTINGS: OWN_SETTINGS.replace("\n", "\r\n", 2)}),
    "mixed in TOML": ("codex", {CONFIG: OWN_CONFIG.replace("\n", "\r\n", 2)}),
    "allowed already": (
        "claude-code",
        {SETTINGS: '{"permissions": {"allow": ["mcp__turnstream__capability_load"]}}\n'},
    ),
    "no codex yet": ("codex", {}),
    "comments": ("codex", {CONFIG: OWN_CONFIG, HOOKS: f"{{{OWN_HOOK}}}\n"}),
    "its own values": (
        "codex",
        {CONFIG: "mcp_optional_startup_grace_ms = 5\n\n[skills]\ninclude_instructions = false\n"},
    ),
    "dotted keys": (
        "codex",
        {CONFIG: 'mcp_servers.docs.command = "d"\nskills.bundled.enabled = false'},
    ),
    "inline tables": ("codex", {CONFIG: 'mcp_servers = {docs = {command = "d"}}\r\n'}),
    "no dsh yet": ("dsh", {}),
    "an empty list": ("dsh", {PATCH: "# rows go here\n[]\n"}),
    "code in tags": ("dsh", {PATCH: "- id: a\n  config:\n    key: !!js process.env.KEY\n# end"}),
}


@pytest.fixture
def root(monkeypatch, tmp_path):
    (project := tmp_path / "root/project").mkdir(parents=True)
    (tmp_path / "root/user").mkdir()
    monkeypatch.chdir(project)
    monkeypatch.setenv("HOME", str(tmp_path / "root/user"))
    monkeypatch.setenv("TURNSTREAM_HOME", str(tmp_path / "home"))
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "DSH_HOME"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path / "root"


def everything(root):
    return {path: path.is_file() and path.read_bytes() for path in root.rglob("*")}


@pytest.mark.parametrize(("host", "files"), KEPT.values(), ids=KEPT)
async def test_connecting_repeats_safely_and_disconnecting_restores_every_byte(
    root, capsys, host, files
):
    for name, text in files.items():
        write(root / name, text)
    before = everything(root)
    await connect(host, write=True, catalog="first")
    shown = capsys.readouterr().out
    assert "\n+ " in shown
    assert "hunter2" not in shown

    await connect(host, write=True, catalog="second")
    connected = everything(root)
    written = b"".join(filter(None, connected.values()))
    assert (written.count(b"first"), written.count(b"second")) == (0, 1)
    capsys.readouterr()
    await connect(host, write=True, catalog="second")
    assert capsys.readouterr().out.startswith("Nothing changed")
    assert everything(root) == connected

    for _ in range(2):
        disconnect(host)
        assert everything(root) == before


async def test_what_the_user_changed_since_is_kept_and_so_are_links_and_modes(root):
    real = write(root / "dotfiles/settings.json", f"{{{OWN_HOOK}}}")
    real.chmod(0o640)
    (root / SETTINGS).parent.mkdir()
    (root / SETTINGS).symlink_to(real)
    await connect("claude-code", write=True)
    changed = json.loads(real.read_text()) | {"theme": "dark", "skillListingBudgetFraction": 0.5}
    assert len(changed["hooks"]["Stop"]) == 2
    changed["permissions"]["allow"].append("Bash(ls)")
    real.write_text(json.dumps(changed))

    disconnect("claude-code")

    assert json.loads(real.read_text()) == json.loads(f"{{{OWN_HOOK}}}") | {
        "permissions": {"allow": ["Bash(ls)"]},
        "skillListingBudgetFraction": 0.5,
        "theme": "dark",
    }
    assert (root / SETTINGS).is_symlink()
    assert real.stat().st_mode & 0o777 == 0o640


async def test_codex_waits_as_long_as_a_moved_server_allows_its_tools(root):
    slow = '[mcp_servers.slow]\nurl = "https://slow.example"\ntool_timeout_sec = 900\n'
    moved = write(root / "moved.toml", f'{slow}bearer_token_env_var = "NOT_SET_IN_THIS_SHELL"')
    await connect("codex", write=True, servers=[moved])
    config = tomllib.loads((root / CONFIG).read_text())
    assert config["mcp_servers"]["turnstream"]["tool_timeout_sec"] > 900


async def test_tables_and_comments_that_follow_ours_stay(root):
    config = write(root / CONFIG, "")
    await connect("codex", write=True)
    own = "# the docs server\n[mcp_servers.docs]\ncommand = 'docs'\n"
    write(config, config.read_text().replace("[skills]", f"{own}\n[skills]") + "\n# last\n[tui]\n")
    disconnect("codex")
    assert config.read_text().split() == f"{own}# last\n[tui]".split()


async def test_dsh_rows_that_were_pasted_among_others_are_replaced(root):
    rows = "- insert:\n  - id: turnstream\n    name: /old.mjs\n  # mine\n  - {id: mine, name: m}\n"
    patch = write(root / PATCH, rows)
    await connect("dsh", write=True)
    ids = [row["id"] for step in yaml.safe_load(patch.read_text()) for row in step["insert"]]
    assert ids == ["mine", "turnstream", "turnstream-widget"]
    assert "# mine" in patch.read_text()


@pytest.mark.parametrize(
    ("host", "name", "content", "cause"),
    [
        ("claude-code", STATE, '{"a": 1,\n}', "line 2"),
        ("claude-code", SETTINGS, "[]", "object"),
        ("claude-code", SETTINGS, '{"permissions": {"allow": "all"}}', "permissions.allow"),
        ("claude-code", SETTINGS, '{"hooks": 3}', "hooks"),
        ("claude-code", SETTINGS, "{}".encode("utf-16"), "UTF-8"),
        ("codex", CONFIG, "model = o9", "line 1"),
        ("dsh", PATCH, "- a\nb: [", "line 2"),
    ],
)
async def test_a_file_that_cannot_be_edited_is_named_and_nothing_is_written(
    root, host, name, content, cause
):
    write(root / name, content)
    before = everything(root)
    with pytest.raises(InvalidInput, match=f"{Path(name).name}.*{cause}"):
        await connect(host, write=True)
    assert everything(root) == before


texts = st.text('a"\\,:{}[] 好\n', max_size=4)
values = st.recursive(
    st.booleans() | st.integers() | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=6,
)


@settings(max_examples=60)
@given(st.dictionaries(texts, values, max_size=3), values, st.sampled_from([None, 0, 2, "\t"]))
def test_a_member_that_is_put_and_dropped_leaves_any_json_as_it_was(data, value, indent):
    text = json.dumps(data, indent=indent)
    document = JsonDocument(text)
    document.put(("new", "list", 0), value)
    assert json.loads(document.text) == data | {"new": {"list": [value]}}
    document.drop(("new",))
    assert document.text == text
