import json
from dataclasses import replace

from tests.support.running import command
from tests.support.skill_files import EXAMPLES, write, write_skill


def test_a_host_with_only_http_pushes_searches_loads_and_plans(stack):
    def post(path, **body):
        response = stack.http.post(f"/v1/{path}", json={"catalog": "over-http", **body})
        assert response.status_code == 200, response.text
        return response.json()

    tool = {"name": "open_ticket", "description": "Open a ticket in the tracker."}
    assert post("catalog", source="host", tools={"tracker": [tool]})["added"] == 1
    found = post("search", query="open a ticket")
    assert {"name": "open_ticket", "kind": "mcp", "server": "tracker", "warm": False}.items() <= (
        found["matches"][0].items()
    )
    loaded = post("load", name="open_ticket", search_id=found["search_id"])
    assert "mcp__tracker__open_ticket" in loaded["text"] and loaded["tokens"] > 0
    post("use", name="open_ticket", ok=True, agent_id="http")
    plan = [post("plan", agent_id="http", event_id="same") for _ in range(2)][-1]
    done = post("plan/acknowledge", agent_id="http", plan_id=plan["plan_id"])
    assert done == {"mounted": ["mcp__tracker__open_ticket"]}

    named = {"catalog": "over-http"}
    assert "open_ticket" in stack.http.get("/v1/listing", params=named).json()["text"]
    assert stack.http.get("/v1/catalog", params=named).json()["totals"]["loads_from_search"] == 1
    assert stack.http.delete("/v1/catalog", params=named).json()["removed"] == 1
    assert stack.http.get("/v1/catalog/check", params=named).status_code == 404
    assert stack.http.post("/v1/search", json={"query": " "}).status_code == 400
    assert stack.http.put("/v1/routing", json={"mode": "sideways"}).status_code == 400


def test_commands_push_without_redis_then_search_load_and_remove(stack, tmp_path):
    write_skill(tmp_path / "more", "colours", body="Shown as \x1b[31mtext.")
    write(tmp_path / "more" / "broken" / "SKILL.md", b"\xff\xfe")
    named = "--catalog", "typed"
    no_redis = replace(stack.settings, redis_url=None, home=tmp_path / "home")
    paths = EXAMPLES, tmp_path / "more"
    pushed = command(no_redis, "catalog", "sync", "--push", stack.url, *paths, *named)
    assert "typed: 6 items (6 added" in pushed.stdout and "not UTF-8" in pushed.stderr

    synced = json.loads(stack.command("catalog", "sync", *paths, *named, "--json").stdout)
    assert (synced["items"], synced["added"], synced["changed"]) == (6, 0, 0)
    assert "1. 周报" in stack.command("search", "写周报", *named).stdout
    assert "\\x1b[31mtext" in stack.command("load", "colours", *named).stdout
    assert "1 removed" in stack.command("catalog", "remove", paths[1], *named).stdout
    assert "5 items" in stack.command("catalog", "remove", "typed").stdout
