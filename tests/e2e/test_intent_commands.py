import json


def test_a_synced_file_is_in_force_for_the_next_command(stack, tmp_path):
    file, labelled = tmp_path / "intents.toml", tmp_path / "labelled.jsonl"
    file.write_text('[intents.login]\nexamples = ["I forgot my password", "账号登录不上去"]\n')
    labelled.write_text('{"text": "reset my password", "intent": "login"}\n')
    try:
        assert stack.command("intent", "sync", file).stdout == "synced 1 intent with 2 examples\n"
        file.write_text("[intents.login]\npatterns = ['(']\n")
        refused = stack.command("intent", "sync", file)
        routed = stack.command("intent", "密码忘了", "--intent-timeout", 60)
        evaluated = stack.command("eval", "intent", labelled, "--json")
    finally:
        assert stack.command("intent", "sync", "--defaults").returncode == 0
    assert refused.returncode == 1 and "login.patterns[0]" in refused.stderr
    assert routed.stdout.startswith("login (") and "by examples" in routed.stdout
    assert json.loads(evaluated.stdout)["engines"] == {"examples": {"requests": 1, "accuracy": 1}}


def test_gates_reports_the_workers_settings_rather_than_the_commands_own(stack):
    shown = stack.command("intent", "gates", "--intent-mode", "llm").stdout
    assert shown.count('intent_mode = "rules"') >= 3 and "restart them" in shown
