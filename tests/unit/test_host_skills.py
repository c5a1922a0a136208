"""Which skills each coding host shows its model. tests/external checks these rules in the hosts."""

import json

import pytest

from tests.support.skill_files import write, write_skill
from turnstream.hosts.claude_code import ClaudeCode
from turnstream.hosts.codex import Codex
from turnstream.hosts.hooks import typed_names
from turnstream.hosts.skills import catalog_for


@pytest.fixture
def home(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("CLAUDE_CONFIG_DIR", raising=False)
    monkeypatch.delenv("CODEX_HOME", raising=False)
    for folder in ("shop/.git", "shop/src"):
        (tmp_path / folder).mkdir(parents=True)
    return tmp_path


@pytest.mark.parametrize(
    ("settings", "offered"),
    [
        ({"skillOverrides": {"deploy": "off"}}, False),
        ({"skillOverrides": {"deploy": "user-invocable-only"}}, False),
        ({"skillOverrides": {"deploy": "name-only", "other": "off"}}, True),
        ({"permissions": {"deny": ["Skill"]}}, False),
        ({"permissions": {"deny": ["Skill(deploy)"]}}, False),
        ({"permissions": {"deny": ["Skill(deploy *)"]}}, False),
        ({"permissions": {"ask": ["Skill(deploy:*)"]}}, False),
        ({"permissions": {"deny": ["Skill(dep)", "Bash(deploy)", 7]}}, True),
        ({"permissions": 3, "skillOverrides": [], "enabledPlugins": {"a@b": True}}, True),
    ],
)
def test_claude_codes_settings_decide(home, settings, offered):
    write_skill(home / ".claude/skills", "deploy")
    write(home / "shop/.claude/settings.json", json.dumps(settings))
    found = ClaudeCode(home / "shop").skills()
    assert ("deploy" in found.files, "deploy" in found.hidden) == (offered, not offered)


def test_in_claude_code_a_personal_skill_wins_and_plugins_stay_apart(home):
    personal = write_skill(home / ".claude/skills", "review")
    write_skill(home / "shop/.claude/skills", "review")
    plugins = {f"{name}@m": [{"installPath": str(home / name)}] for name in ("red", "blue", "off")}
    for name in ("red", "blue", "off"):
        write_skill(home / name / "skills", "review")
    write(home / ".claude/plugins/installed_plugins.json", json.dumps({"plugins": plugins}))
    enabled = {plugin: plugin != "off@m" for plugin in plugins}
    write(home / ".claude/settings.json", json.dumps({"enabledPlugins": enabled}))
    files = ClaudeCode(home / "shop/src").skills().files
    assert set(files) == {"review", "red:review", "blue:review"}
    assert files["review"] == personal


def test_in_codex_a_copy_that_is_switched_off_gives_way_to_the_next(home):
    off = write_skill(home / "shop/.agents/skills", "review")
    personal = write_skill(home / ".agents/skills", "review")
    write_skill(home / ".codex/skills/.system", "built-in")
    write_skill(home / ".codex/skills", "周报")
    rules = f'{{path = "{off}", enabled = false}}, {{name = "周报", enabled = false}}'
    write(home / ".codex/config.toml", f"skills.config = [{rules}]")
    write(home / "shop/.codex/config.toml", 'skills.config = [{name = "周报", enabled = true}]')
    found = Codex(home / "shop/src").skills()
    assert (set(found.files), set(found.hidden)) == ({"review", "built-in"}, {"周报"})
    assert found.files["review"] == personal


def test_folders_with_the_same_skills_share_a_catalogue(home):
    write_skill(home / ".agents/skills", "everywhere")
    assert catalog_for("codex", home / "shop/src") == "codex"
    write_skill(home / "shop/.agents/skills", "of-the-shop")
    assert catalog_for("codex", home / "shop/src") == f"codex:{home}/shop"
    write_skill(home / "shop/src/.agents/skills", "of-the-source")
    assert catalog_for("codex", home / "shop/src", "team") == f"team:{home}/shop/src"


@pytest.mark.parametrize(
    ("host", "prompt", "names"),
    [
        ("claude-code", " /red:review /周报 then /other", ["red:review", "周报"]),
        ("claude-code", "/etc/hosts is wrong", []),
        ("codex", "use $pdf, then $red:review: it costs US$5", ["pdf", "red:review"]),
    ],
)
def test_typed_names_follow_the_hosts_syntax(host, prompt, names):
    assert typed_names(host, prompt) == names
