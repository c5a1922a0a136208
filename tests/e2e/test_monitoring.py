"""The dashboards and alerts, against a real Prometheus that scrapes a live stack."""

import asyncio
import json
import math
import re
import secrets
import subprocess
import time
from contextlib import suppress

import httpx
import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from tests.conftest import EXAMPLES
from tests.support.llm import Say, ScriptedLlm
from tests.support.prometheus import DEPLOY, prometheus
from tests.support.receiver import SECRET, Receiver
from tests.support.running import PATIENCE, eventually, up
from turnstream.settings import Settings

MANUAL = (DEPLOY.parent / "docs" / "deployment.md").read_text()
DASHBOARDS = [json.loads(file.read_text()) for file in (DEPLOY / "grafana/dashboards").iterdir()]
RULES = yaml.safe_load((DEPLOY / "prometheus" / "alerts.yml").read_text())["groups"][0]["rules"]
USERS_OWN = "own-"


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    settings = Settings(home=tmp_path_factory.mktemp("home"), partitions=2)
    shadowed = {"intent_mode": "llm", "llm_model": f"{USERS_OWN}model", "intent_shadow_rate": 1}
    with (
        ScriptedLlm(Say('{"intent": "coding"}')) as llm,
        Receiver() as receiver,
    ):
        webhooks = json.dumps([{"url": receiver.url, "secret": SECRET, "on": ["*"]}])
        more = {"llm_base_url": llm.url, "webhooks": webhooks, **shadowed}
        with up(settings, "--skills", EXAMPLES / "skills", **more) as stack:
            yield stack


@pytest.fixture(scope="module")
def urls(stack):
    def with_the_relay():
        replicas = stack.http.get("/v1/status").json()["replicas"]
        return any(each["service"] == "relay" for each in replicas) and replicas

    replicas = asyncio.run(eventually(with_the_relay))
    return {"gateway": stack.url} | {each["service"]: each["address"] for each in replicas}


@pytest.fixture(scope="module")
def api(urls, tmp_path_factory):
    addresses = {name: url.removeprefix("http://") for name, url in urls.items()}
    with prometheus(tmp_path_factory.mktemp("prometheus"), addresses) as api:
        yield api


def converse(stack):
    """One of everything, with a new name wherever users choose the name."""
    name = USERS_OWN + secrets.token_hex(4)

    def post(route, **body):
        return stack.http.post(route, json={"session_id": name, **body}).raise_for_status().json()

    for role in ("user", "assistant"):
        post("/v1/turns?wait=true", text="I am so sad.", role=role, event_id=name + role)
    post("/v1/turns?wait=true", text="I want to talk to a human.", role="user")
    found = post("/v1/search", query="my postgres query is slow", agent_id=name)
    post("/v1/load", name=found["matches"][0]["name"], search_id=found["search_id"])
    post("/v1/search", query=name, catalog=name)
    for path in ("stream", name):
        post("/v1/intent", text="fix this bug", path=path)


def answer(api, query):
    """The series that hold a number. A query that Prometheus rejects fails the test."""
    with suppress(httpx.ConnectError):
        reply = api.get("/query", params={"query": re.sub(r"\$__\w+", "1m", query)})
        if reply.status_code != 503:
            assert reply.status_code == 200, reply.text
            return [
                s for s in reply.json()["data"]["result"] if math.isfinite(float(s["value"][1]))
            ]
    return []


def scrape(urls):
    texts = (httpx.get(f"{url}/metrics", trust_env=False, timeout=60).text for url in urls.values())
    return [family for text in texts for family in text_string_to_metric_families(text)]


def test_every_panel_has_data_and_a_legend_for_it(stack, api):
    panels = [panel for dashboard in DASHBOARDS for panel in dashboard["panels"]]
    empty = [target for panel in panels if panel["type"] != "row" for target in panel["targets"]]
    deadline = time.monotonic() + PATIENCE
    while empty and time.monotonic() < deadline:
        converse(stack)
        for target in list(empty):
            if series := answer(api, target["expr"]):
                named = set(re.findall(r"{{(\w+)}}", target.get("legendFormat", "")))
                assert all(named <= each["metric"].keys() for each in series), target
                empty.remove(target)
        time.sleep(1)
    assert empty == []


async def test_a_real_dead_letter_fires_its_alert(stack, api):
    async with stack.client() as client:
        await client.log.publisher.add("turns", "any", b"not JSON")
    (alert,) = await eventually(lambda: answer(api, 'ALERTS{alertname="TurnstreamDeadLetters"}'))
    assert (alert["metric"]["inbox"], alert["metric"]["alertstate"]) == ("turns", "firing")


async def test_the_manual_and_the_alerts_name_the_metrics_that_exist(stack, urls):
    converse(stack)
    await eventually(lambda: any(f.samples for f in scrape(urls) if f.name.endswith("shadow")))
    own = [f for f in scrape(urls) if re.fullmatch(r"turnstream_\w+(?<!_created)", f.name)]
    served = {family.name + ("_total" if family.type == "counter" else "") for family in own}
    lists = MANUAL.partition("- Gateways read these")[2].partition("## Alerts")[0]
    listed = set(re.findall(r"`(\w+)`", lists)) - {"max", "sum"}
    assert served == {f"turnstream_{name}" for name in listed}
    assert set(re.findall(r"turnstream_\w+", " ".join(rule["expr"] for rule in RULES))) <= served


def test_no_label_holds_a_name_that_users_chose(stack, urls):
    converse(stack)
    samples = [sample for family in scrape(urls) for sample in family.samples]
    values = {value for sample in samples for value in sample.labels.values()}
    assert {"stream", "assistant", "searches"} <= values
    assert [value for value in values if USERS_OWN in value] == []


def test_doctor_finds_a_running_stack_sound(stack):
    done = stack.command("doctor")
    assert done.returncode == 0, done.stdout
    assert "1 emotion, 1 skills, 1 intent, serving all 2 partitions" in done.stdout
    assert "turns are scored by builtin" in done.stdout
    assert "intent_llm_in_stream = false" in done.stdout


@pytest.mark.parametrize("check", ["check config prometheus.yml", "test rules alerts.test.yml"])
def test_promtool_passes(check):
    subprocess.run(["promtool", *check.split()], cwd=DEPLOY / "prometheus", check=True)


def test_every_alert_has_a_test_and_a_runbook_entry():
    tests = (DEPLOY / "prometheus" / "alerts.test.yml").read_text()
    for rule in RULES:
        assert f"alertname: {rule['alert']}\n" in tests
        assert f"**{rule['alert'].removeprefix('Turnstream')}**" in MANUAL
        assert rule["annotations"]["runbook"] == "docs/deployment.md#alerts"


@pytest.mark.parametrize("dashboard", DASHBOARDS, ids=lambda dashboard: dashboard["uid"])
def test_panels_fit_the_grid_without_overlap(dashboard):
    panels = dashboard["panels"]
    cells = [
        (x, y)
        for box in (panel["gridPos"] for panel in panels)
        for x in range(box["x"], box["x"] + box["w"])
        for y in range(box["y"], box["y"] + box["h"])
    ]
    assert len(cells) == len(set(cells))
    assert max(x for x, _ in cells) == 23
    assert len({panel["id"] for panel in panels}) == len(panels)
