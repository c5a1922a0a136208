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


def test_a_spreadsheet_is_taught_in_one_command_and_can_be_withdrawn(stack, tmp_path):
    (file := tmp_path / "labelled.csv").write_text(
        "role,text,intent,skill\n"
        "user,file a bug about the dripping tap,,\n"
        "assistant,Which tap is it?,,\n"
        "user,write up what the crew got done,documents,release-notes\n"
    )
    try:
        taught = stack.command("feedback", "teach", file, "--session", "taught-by-file")
        evaluated = json.loads(stack.command("eval", "intent", file, "--json").stdout)
        listed = stack.http.get("/v1/feedback", params={"session_id": "taught-by-file"}).json()
    finally:
        withdrawn = stack.command("feedback", "withdraw", "--session", "taught-by-file")
    assert (taught.stdout, withdrawn.stdout) == ("taught 2 rows\n", "withdrew 2 corrections\n")
    assert evaluated["engines"] == {"correction": {"requests": 2, "accuracy": 1}}
    said = {(row["intent"], row["skill"]) for row in listed["corrections"]}
    assert said == {(None, None), ("documents", "release-notes")}


def test_chinese_is_printed_in_an_ascii_locale(stack, tmp_path, monkeypatch):
    file, labelled = tmp_path / "intents.toml", tmp_path / "labelled.csv"
    file.write_text('[intents.refund]\nkeywords = ["refund"]\n')
    labelled.write_text("text,intent\n把钱退给我,refund\n")
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    evaluated = stack.command("eval", "intent", labelled, "--intents", file)
    assert (evaluated.returncode, "把钱退给我" in evaluated.stdout) == (0, True), evaluated.stderr
