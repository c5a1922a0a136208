"""The compose file and the manifests, as their own tools render them, run without containers."""

import asyncio
import json
import os
import re
import shlex
import shutil
import subprocess
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

import httpx
import pytest
import yaml

from tests.support.prometheus import DEPLOY
from tests.support.redis_server import RedisServer, free_port
from tests.support.running import command, eventually, process
from turnstream.gateway.app import create_app
from turnstream.settings import PREFIX, Settings, load_settings

SCALED = ("emotion", "skills", "intent")
ROLES = ("gateway", *SCALED, "relay")
PASSWORD, TOKEN = "0123abcd", "4567ef"
DOCKERFILE = (DEPLOY.parent / "Dockerfile").read_text().replace("\\\n", " ")
IMAGE_VARIABLES = dict(re.findall(r"(TURNSTREAM_\w+)=(\S+)", DOCKERFILE))


@dataclass
class Rendered:
    redis: list[str]
    roles: dict[str, tuple[list[str], dict[str, str]]]
    """Each one's arguments and variables."""
    gateway_hosts: list[str]
    probes: dict[str, list[str]] = field(default_factory=dict)


def render_compose(folder, **variables):
    """From a copy, so that a developer's own .env plays no part."""
    (folder / "deploy" / "compose").mkdir(parents=True)
    file = shutil.copy(DEPLOY / "compose" / "compose.yaml", folder / "deploy" / "compose")
    return subprocess.run(
        ["docker-compose", "--file", file, "config", "--format", "json"],
        env={"PATH": os.environ["PATH"], "HOME": str(folder), **variables},
        capture_output=True,
        text=True,
    )


@pytest.fixture(scope="module")
def services(tmp_path_factory):
    folder = tmp_path_factory.mktemp("compose")
    secrets = {"REDIS_PASSWORD": PASSWORD, "TURNSTREAM_TOKEN": TOKEN, "GRAFANA_PASSWORD": "x"}
    done = render_compose(folder, **secrets)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout.replace(str(folder), str(DEPLOY.parent)))["services"]


@pytest.fixture(scope="module")
def manifests():
    done = subprocess.run(["kubectl", "kustomize", DEPLOY / "kubernetes"], capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    return {(m["kind"], m["metadata"]["name"]): m for m in yaml.safe_load_all(done.stdout)}


def pod_of(manifests, name, kind="Deployment"):
    return manifests[kind, name]["spec"]["template"]["spec"]


def status_triggers(manifests):
    triggers = (t for role in SCALED for t in manifests["ScaledObject", role]["spec"]["triggers"])
    return [trigger["metadata"] for trigger in triggers if trigger["type"] == "metrics-api"]


def without_unset(variables):
    return {name: value for name, value in variables.items() if value is not None}


@pytest.fixture
def compose(services):
    roles = {
        role: (services[role]["command"], without_unset(services[role]["environment"]))
        for role in ROLES
    }
    probes = {role: re.findall(r"'GET', '(\S+)'", DOCKERFILE) for role in ROLES}
    hosts = ["localhost:8400", "gateway:8400", "172.18.0.5:8400"]
    return Rendered(services["redis"]["command"], roles, hosts, probes)


@pytest.fixture
def kubernetes(manifests):
    secret = {"TURNSTREAM_TOKEN": TOKEN, "TURNSTREAM_REDIS_URL": f"redis://:{PASSWORD}@redis:6379"}
    (redis,) = pod_of(manifests, "redis", "StatefulSet")["containers"]
    arguments = [word.replace(f"$({redis['env'][0]['name']})", PASSWORD) for word in redis["args"]]
    hosts = ["10.1.2.3:8400", "gateway.turnstream:8400"]
    hosts += [httpx.URL(trigger["url"]).netloc.decode() for trigger in status_triggers(manifests)]
    rendered = Rendered(arguments, {}, hosts)
    for role in ROLES:
        (container,) = pod_of(manifests, role)["containers"]
        settings = manifests["ConfigMap", container["envFrom"][0]["configMapRef"]["name"]]["data"]
        rendered.roles[role] = container["args"], settings | secret
        probes = (probe for name, probe in container.items() if name.endswith("Probe"))
        rendered.probes[role] = [probe["httpGet"]["path"] for probe in probes]
    return rendered


@pytest.fixture(params=["compose", "kubernetes"])
def rendered(request):
    return request.getfixturevalue(request.param)


async def test_the_gateway_answers_to_the_names_that_reach_it(rendered, monkeypatch):
    for name, value in (IMAGE_VARIABLES | rendered.roles["gateway"][1]).items():
        monkeypatch.setenv(name, value)
    settings = load_settings()
    assert (settings.host, settings.port, settings.worker_port) == ("0.0.0.0", 8400, 8400)
    assert settings.retention_days == 30
    transport = httpx.ASGITransport(create_app(settings, asyncio.Event()))
    async with httpx.AsyncClient(transport=transport) as http:
        for host in rendered.gateway_hosts:
            assert (await http.get(f"http://{host}/healthz")).status_code == 200
        assert (await http.get("http://other.example/healthz")).status_code == 403


async def test_what_is_rendered_runs_and_stops_cleanly(rendered, manifests, tmp_path):
    """Only what a container would provide is swapped: addresses, and the model folder."""
    ports = {role: free_port() for role in ROLES}
    with ExitStack() as stack:
        redis = stack.enter_context(RedisServer(tmp_path, *rendered.redis[1:]))
        started = []
        for role, (arguments, variables) in rendered.roles.items():
            given = {k.removeprefix(PREFIX): v for k, v in (IMAGE_VARIABLES | variables).items()}
            url = given["REDIS_URL"].replace("redis:6379", f"127.0.0.1:{redis.port}")
            given |= {"REDIS_URL": url, "MODEL_DIR": None, "HOST": "127.0.0.1"}
            given |= {"PORT": ports[role], "WORKER_PORT": ports[role]}
            given = {name.lower(): value for name, value in given.items()}
            settings = Settings(redis_url=url, home=tmp_path)
            started.append(stack.enter_context(process(settings, *arguments, **given)))

        await eventually(lambda: command(settings, "doctor").returncode == 0, 300)
        http = stack.enter_context(httpx.Client(trust_env=False, timeout=60))
        for role, port in ports.items():
            for path in (*rendered.probes[role], "/metrics"):
                assert http.get(f"http://127.0.0.1:{port}{path}").status_code == 200
            assert healthcheck(port) == 0
        for trigger in status_triggers(manifests):
            url = httpx.URL(trigger["url"]).copy_with(host="127.0.0.1", port=ports["gateway"])
            status = http.get(url, headers={"Authorization": f"Bearer {TOKEN}"}).json()
            figure, inbox = trigger["valueLocation"].split(".")
            assert status[figure][inbox] == 0
        redis.kill()
        assert healthcheck(ports["gateway"]) == 1
    assert [each.returncode for each in started] == [0] * len(ROLES)


def healthcheck(port):
    (line,) = re.findall(r"^HEALTHCHECK .*? CMD (.*)", DOCKERFILE, re.MULTILINE)
    return subprocess.run(json.loads(line.replace("8400", str(port)))).returncode


def test_compose_refuses_to_start_without_its_secrets(tmp_path):
    done = render_compose(tmp_path)
    assert done.returncode != 0
    assert "set it in .env" in done.stderr


def test_workers_can_be_scaled_and_prometheus_looks_for_all_of_them(services):
    (job,) = yaml.safe_load((DEPLOY / "prometheus/prometheus.yml").read_text())["scrape_configs"]
    (discovery,) = job["dns_sd_configs"]
    assert set(discovery["names"]) == {name for name, each in services.items() if "build" in each}
    assert str(discovery["port"]) == IMAGE_VARIABLES["TURNSTREAM_WORKER_PORT"]
    for role in ROLES[1:]:
        assert not {"ports", "container_name", "hostname"} & services[role].keys()


def test_compose_publishes_on_loopback_and_mounts_what_exists(services):
    assert {p["host_ip"] for s in services.values() for p in s.get("ports", [])} == {"127.0.0.1"}
    volumes = [volume for each in services.values() for volume in each.get("volumes", [])]
    mounts = {volume["target"]: volume["source"] for volume in volumes if volume["type"] == "bind"}
    assert all(map(os.listdir, mounts.values()))
    provider = yaml.safe_load(
        (DEPLOY / "grafana/provisioning/dashboards/turnstream.yml").read_text()
    )
    assert Path(mounts[provider["providers"][0]["options"]["path"]], "pipeline.json").exists()


def test_the_image_is_built_from_files_that_exist_and_are_not_ignored():
    kept = re.findall(r"^!(.+)", (DEPLOY.parent / ".dockerignore").read_text(), re.MULTILINE)
    copies = re.findall(r"^COPY (?!--)(.+)", DOCKERFILE, re.MULTILINE)
    assert sorted(name for copy in copies for name in shlex.split(copy)[:-1]) == sorted(kept)
    assert all((DEPLOY.parent / name).exists() for name in kept)
    assert re.search(r"^USER [1-9]\d*:", DOCKERFILE, re.MULTILINE)


@pytest.mark.parametrize("role", ROLES)
def test_each_deployment_is_probed_bounded_and_protected(manifests, role):
    pod, spec = pod_of(manifests, role), manifests["Deployment", role]["spec"]
    (container,) = pod["containers"]
    assert {"livenessProbe", "readinessProbe"} <= container.keys()
    assert container["resources"]["limits"].keys() == {"cpu", "memory"}
    assert pod["securityContext"]["runAsNonRoot"]
    assert pod["enableServiceLinks"] is False
    assert {m["name"] for m in container["volumeMounts"]} == {v["name"] for v in pod["volumes"]}
    assert spec["selector"]["matchLabels"] == spec["template"]["metadata"]["labels"]
    assert manifests["PodDisruptionBudget", role]["spec"]["selector"] == spec["selector"]


@pytest.mark.parametrize("role", SCALED)
def test_keda_alone_sets_the_replicas_and_never_past_the_partitions(manifests, kubernetes, role):
    scaled = manifests["ScaledObject", role]["spec"]
    assert scaled["scaleTargetRef"]["name"] == role
    assert "replicas" not in manifests["Deployment", role]["spec"]
    assert scaled["maxReplicaCount"] <= int(kubernetes.roles[role][1]["TURNSTREAM_PARTITIONS"])
