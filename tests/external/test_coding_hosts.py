"""The real Claude Code and Codex, connected by `turnstream connect`: `make test-coding-hosts`."""

import json
import re
import sys

import pytest

from tests.support import mcp_plain_server
from tests.support.coding_hosts import ClaudeUser, CodexUser, load, search
from tests.support.many_skills import TARGET, TARGET_PROMPT, tokens, write_many_skills
from tests.support.redis_server import free_port
from tests.support.running import PATIENCE, command, eventually, up
from tests.support.skill_files import write, write_skill
from tests.support.streaming_model import Call, StreamingModel
from turnstream import Client
from turnstream.machine import running
from turnstream.settings import Settings

pytestmark = pytest.mark.timeout(900)

REPLY = "I am so happy, this is wonderful!"
BODY = "Equal weights of rye and water."
SUGGESTED = "These may fit this request"
PATIENT = {"hook_timeout": 30, "mcp_timeout": PATIENCE}


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    with up(Settings(home=tmp_path_factory.mktemp("home")), require_token=True, **PATIENT) as stack:
        yield stack


@pytest.fixture
def model():
    with StreamingModel() as model:
        yield model


@pytest.fixture(params=[ClaudeUser, CodexUser], ids=["claude", "codex"])
def kind(request):
    return request.param


@pytest.fixture
def user(kind, tmp_path, model, stack):
    return kind(tmp_path, model, stack.settings.home)


@pytest.fixture
async def client(stack):
    async with stack.client() as client:
        yield client


only_claude = pytest.mark.parametrize("kind", [ClaudeUser], ids=["claude"])
only_codex = pytest.mark.parametrize("kind", [CodexUser], ids=["codex"])


def write_target(root):
    write_skill(root, TARGET, "Feed and revive a sourdough starter that will not rise.", BODY)


def accept_project(user):
    """What the user says yes to when Claude Code first opens it."""
    accepted = {"hasTrustDialogAccepted": True, "enabledMcpjsonServers": ["turnstream"]}
    write(user.home / ".claude.json", json.dumps({"projects": {str(user.project): accepted}}))


async def records(client, session, kind, count=1):
    async def found():
        matching = [r for r in (await client.records(session)).records if r["type"] == kind]
        return matching if len(matching) >= count else None

    return await eventually(found, 60)


async def offered(client, session):
    """The names in the catalogue that this session searched."""
    catalog = (await records(client, session, "searched"))[0]["catalog"]
    return {item.name for item in (await client.catalog_items(catalog, limit=1000)).items}


async def test_the_request_shrinks_by_what_is_reported_and_disconnect_undoes_it(user, client):
    write_many_skills(user.home / user.SKILLS)
    user.say(TARGET_PROMPT)
    alone = tokens(user.model.requests[0])
    user.connect()
    user.say(TARGET_PROMPT)
    _, (first, searched, loaded) = user.say(TARGET_PROMPT, search("feed a starter"), load(TARGET))
    routed = tokens(user.model.requests[0])

    assert re.search("20[0-9] skills and tools", first)
    assert SUGGESTED in first
    assert "Steps and checks to audit a kafka" not in first
    assert "Read a skill or tool by name" in first, "the tools are not behind the tool search"
    assert f"1. {TARGET}" in searched
    assert BODY in loaded
    check = await client.check_catalog(user.catalog)
    reported = check.prompt_tokens.saved
    print(f"\n{user.HOST}: {alone} tokens alone, {routed} routed; reported as saved: {reported}")
    assert reported == pytest.approx(alone - routed, rel=0.1)
    assert (check.routed_prompts, check.tokens_saved) == (2, 2 * reported)

    user.turnstream("disconnect", user.HOST)
    _, (request,) = user.say(TARGET_PROMPT)
    assert "capability_" not in request
    assert tokens(user.model.requests[0]) == pytest.approx(alone, abs=50)


async def test_two_open_windows_are_two_whole_sessions(user, client):
    write_target(user.project / user.SKILLS)
    write_skill(user.project / user.SKILLS, "周报", "整理本周的工作，写成周报。")
    user.connect()
    with StreamingModel() as other, user.window(user.model) as left, user.window(other) as right:
        english, chinese = left(TARGET_PROMPT, "Shall I?"), right("帮我写一下这周的周报", "好吗？")
        left("yes please", load(TARGET, session_id=chinese), REPLY)
        right("好", load("周报"), "写好了。")

    for session, key in ((english, TARGET), (chinese, "周报")):
        turns = await records(client, session, "turn_scored", 4)
        (loaded,) = await records(client, session, "loaded")
        searches = await records(client, session, "searched", 2)
        assert [turn["role"] for turn in turns] == ["user", "assistant"] * 2
        assert [t["turn"] for t in turns] == [s["turn"] for s in searches for _ in range(2)]
        assert (loaded["key"], loaded["turn"]) == (key, searches[1]["turn"])
        assert loaded["search_id"] in [search["search_id"] for search in searches]
        assert {record["agent_id"] for record in (*turns, loaded, *searches)} == {user.HOST}
    assert not [one for one in await client.sessions(100) if one.session_id.startswith("mcp-")]


async def test_a_live_turn_has_its_calls_its_project_and_its_host(user, client):
    user.connect()
    failing = Call("Read", {"file_path": str(user.project / "missing")})
    if user.HOST == "codex":
        failing = Call("exec_command", {"cmd": "exit 3"})
    session, _ = user.say("look around", failing, failing, REPLY)
    _, reply = await records(client, session, "turn_scored", 2)
    assert reply["tools"] == {failing.tool: {"calls": 2, "errors": 2}}
    view = await client.session(session)
    assert (view.project, view.host) == (user.project.name, user.HOST)


@only_claude
async def test_clear_begins_a_new_session_and_the_skill_tool_teaches_too(user, client):
    write_target(user.project / user.SKILLS)
    user.connect()
    with user.window(user.model) as say:
        before = say(TARGET_PROMPT, Call("Skill", {"skill": TARGET}), REPLY)
        say("/clear")
        after = say(TARGET_PROMPT, load(TARGET), REPLY)
    assert before != after
    for session in (before, after):
        (loaded,) = await records(client, session, "loaded")
        assert loaded["search_id"].endswith(session)
    assert len(await records(client, before, "used")) == 1


async def test_a_typed_skill_and_a_moved_tool_count_as_uses_in_the_session(user, client):
    write_target(user.home / user.SKILLS)
    plain = {"command": sys.executable, "args": [mcp_plain_server.__file__]}
    servers = write(user.home / "servers.json", json.dumps({"mcpServers": {"plain": plain}}))
    user.connect("--servers", servers)
    # What the user answers when first asked.
    if user.HOST == "codex":
        user.add_config('[mcp_servers.turnstream.tools.capability_call]\napproval_mode = "approve"')
    else:
        user.COMMAND = ("claude", "--allowedTools=mcp__turnstream", *user.COMMAND[1:])

    calls = (
        Call("mcp__turnstream__capability_call", {"server": "plain", "name": name})
        for name in ("pay", "fail", "state")
    )
    session, requests = user.say(f"{user.TYPED}{TARGET} and pay", *calls, REPLY)

    assert BODY in requests[0]
    assert re.search(r"calls\W+fail\W+state\W+host", requests[-1]), "pay was not run unasked"
    assert "widget" not in await offered(client, session)
    used = await records(client, session, "used", 3)
    outcomes = [(TARGET, True), ("mcp__plain__fail", False), ("mcp__plain__state", True)]
    assert [(record["key"], record["ok"]) for record in used] == outcomes
    assert len({record["turn"] for record in used}) == 1


@only_claude
async def test_claude_codes_own_rules_decide_what_is_offered(user, client):
    mine, projects = user.home / user.SKILLS, user.project / user.SKILLS
    for name in ("off", "manual", "denied", "asked", "off-here", "brief"):
        write_skill(mine, name, f"Feed a sourdough starter, the {name} way.", "SECRET")
    write(mine / "scoped/SKILL.md", "---\ndescription: Feed it.\npaths: ['*.rye']\n---\nSECRET")
    comment = "<!-- note -->\n---\ndescription: Feed it.\ndisable-model-invocation: true\n---\n"
    write(mine / "commented/SKILL.md", comment + "SECRET")
    write_skill(mine, "both", body="The personal one, in ${CLAUDE_SKILL_DIR}/bin.")
    write_skill(projects, "both", body="The project's.")
    write(projects / "folder/SKILL.md", "---\nname: other\ndescription: Named otherwise.\n---\n")
    write(user.home / ".claude/commands/git/tidy.md", "Tidy the branch.")
    market = user.home / "market"
    plugins = [{"name": name, "source": f"./{name}"} for name in ("red", "blue", "grey")]
    plugins.append({"name": "part", "source": "./", "strict": False, "skills": ["./skills/in"]})
    document = {"name": "m", "owner": {"name": "me"}, "plugins": plugins}
    write(market / ".claude-plugin/marketplace.json", json.dumps(document))
    for name in ("in", "out"):
        write_skill(market / "skills", name)
    for name in ("red", "blue", "grey"):
        write_skill(market / name / "skills", "review", body=f"A {name} review.")
    user.run("claude", "plugin", "marketplace", "add", market)
    for plugin in plugins:
        user.run("claude", "plugin", "install", f"{plugin['name']}@m")
    user.run("claude", "plugin", "disable", "grey@m")
    file = user.home / ".claude/settings.json"
    own = {"off": "off", "manual": "user-invocable-only", "brief": "name-only"}
    rules = {"deny": ["Skill(denied)"], "ask": ["Skill(asked *)"]}
    settings = json.loads(file.read_text()) | {"skillOverrides": own, "permissions": rules}
    write(file, json.dumps(settings))
    write(user.project / ".claude/settings.json", '{"skillOverrides": {"off-here": "off"}}')
    user.connect()

    hidden = ("off", "manual", "denied", "asked", "off-here", "scoped", "commented")
    steps = *map(load, hidden), load("both"), load("red:review"), load("blue:review")
    session, requests = user.say("feed my sourdough starter", *steps)

    visible = {"brief", "both", "folder", "git:tidy", "red:review", "blue:review", "part:in"}
    assert await offered(client, session) == visible
    assert all(f"- {name}" in requests[0] for name in visible), "Claude Code's own names"
    assert not re.search("grey:review|part:out|SECRET", requests[-1])
    for text in (f"The personal one, in {mine}/both/bin.", "A red review.", "A blue review."):
        assert text in requests[-1]


@only_codex
async def test_codexs_own_rules_decide_what_is_offered_and_its_built_in_skills_stay(user, client):
    projects = user.project / user.SKILLS
    for name in ("by-name", "by-path", "explicit"):
        write_skill(projects, name, f"Feed a sourdough starter, {name}.", "SECRET")
    write(projects / "explicit/agents/openai.yaml", "policy:\n  allow_implicit_invocation: false\n")
    write(projects / "late/SKILL.md", "<!-- note -->\n---\nname: late\ndescription: x\n---\nSECRET")
    for root in (".agents/skills/a/b", ".codex/skills", "project/.codex/skills"):
        write_skill(user.home / root, f"in-{root.strip('.').replace('/', '-').replace('.', '')}")
    write(projects / "folder/SKILL.md", "---\nname: declared\ndescription: Named so.\n---\n")
    market = user.home / "market"
    plugin = {"name": "red", "source": {"source": "local", "path": "./red"}}
    write(
        market / ".agents/plugins/marketplace.json", json.dumps({"name": "m", "plugins": [plugin]})
    )
    write(market / "red/.codex-plugin/plugin.json", '{"name": "red", "version": "1.0.0"}')
    write_skill(market / "red/skills", "review")
    user.run("codex", "plugin", "marketplace", "add", market)
    user.run("codex", "plugin", "add", "red@m")
    off = ('name = "by-name"', f'path = "{projects}/by-path/SKILL.md"')
    user.add_config(*(f"[[skills.config]]\n{which}\nenabled = false" for which in off))
    own_list = set(re.findall(r"n- ([\w:-]+): \(file", user.say("hello")[1][0]))
    user.connect()

    steps = map(load, ("by-name", "by-path", "explicit", "late", "skill-creator"))
    session, requests = user.say("feed my sourdough starter", *steps)

    assert own_list > {"skill-creator", "declared", "red:review", "in-project-codex-skills"}
    assert await offered(client, session) == own_list
    assert re.search("Built-in skills: [^\\\\]*skill-creator", requests[0])
    assert "Skill: skill-creator" in requests[-1]
    assert "SECRET" not in requests[-1]


async def test_each_project_gets_its_own_skills_and_a_later_one_needs_no_edit(user, client):
    other = user.new_project("other")
    (inside := other / "src").mkdir()
    write_skill(user.home / user.SKILLS, "everywhere")
    write_skill(user.project / user.SKILLS, "of-the-first")
    user.connect()
    write_skill(other / user.SKILLS, "of-the-other")

    ours = {"everywhere", "of-the-first", "of-the-other"}
    in_other, _ = user.say("hello", cwd=inside)
    assert await offered(client, in_other) & ours == {"everywhere", "of-the-other"}
    with user.window(user.model) as say:
        assert await offered(client, say("hello")) & ours == {"everywhere", "of-the-first"}
        write_target(user.project / user.SKILLS)
        say(TARGET_PROMPT, load(TARGET))
    assert SUGGESTED in json.dumps(user.model.requests[0])
    assert BODY in json.dumps(user.model.requests[1])


async def test_one_project_can_be_connected_alone(user, client):
    write_target(user.home / user.SKILLS)
    user.connect("--project")
    if user.HOST == "claude-code":
        accept_project(user)

    session, requests = user.say(TARGET_PROMPT, load(TARGET), REPLY)
    assert SUGGESTED in requests[0]
    assert (await records(client, session, "loaded"))[0]["search_id"]
    assert "capability_" not in user.say("hello", cwd=user.new_project("other"))[1][0]
    user.turnstream("disconnect", user.HOST, "--project")
    assert [path.name for path in user.project.iterdir()] == [".git"]


async def test_after_a_reboot_skills_are_found_at_once_and_up_is_started(kind, model, tmp_path):
    settings = Settings(home=tmp_path / "turnstream")
    user = kind(tmp_path, model, settings.home)
    write_target(user.home / user.SKILLS)
    try:
        assert "ready: " in command(settings, "up", "--detach", "--port", free_port()).stdout
        user.connect()
        note = (settings.home / "up.json").read_bytes()
        command(settings, "down")
        # A machine that loses power leaves this behind.
        (settings.home / "up.json").write_bytes(note)

        with user.window(model) as say:
            session = say(TARGET_PROMPT, search("feed a starter"), load(TARGET), REPLY)
            first, searched, loaded = map(json.dumps, model.requests)
            assert "capability_search" in first
            assert SUGGESTED in first
            assert f"1. {TARGET}" in searched
            assert BODY in loaded
            async with Client(settings=settings) as client:
                assert len(await records(client, session, "turn_scored", 2)) == 2
                assert (await records(client, session, "loaded"))[0]["search_id"]
        assert running.is_up(settings.home), "it outlives the host"
    finally:
        command(settings, "down")


async def test_with_no_gateway_the_user_is_warned_and_the_model_still_has_skills(user):
    write_target(user.home / user.SKILLS)
    user.connect("--url", f"http://127.0.0.1:{free_port()}")
    _, (first, loaded) = user.say(TARGET_PROMPT, load(TARGET))
    assert SUGGESTED in first
    assert BODY in loaded
    # `codex exec` shows no hook's warning.
    assert "cannot reach the gateway" in user.output or user.HOST == "codex"


async def test_past_transcripts_count_and_live_turns_are_not_counted_again(user, client, stack):
    skills = user.project / user.SKILLS
    write_target(skills)
    await client.sync_catalog(skills, catalog=user.catalog)
    if user.HOST == "codex":
        folder, read = (
            ".codex/sessions",
            Call("exec_command", {"cmd": f"cat {skills}/{TARGET}/SKILL.md"}),
        )
    else:
        folder, read = ".claude/projects", Call("Skill", {"skill": TARGET})

    def publish():
        options = "--from", user.HOST, user.home / folder, "--catalog", user.catalog, "--json"
        return json.loads(stack.command("publish", *options).stdout)

    user.say(TARGET_PROMPT, read, REPLY)
    past = publish()
    assert (past["turns"], past["uses"]) == (2, 1)
    user.connect()
    await records(client, user.say(TARGET_PROMPT, REPLY)[0], "turn_scored", 2)
    later = publish()
    assert (later["turns"], later["known"]) == (0, 4)
