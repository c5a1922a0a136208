"""Emotion workers as processes of their own, each with its own disk, and a hub on loopback."""

import asyncio
import json
import os
import shutil
from contextlib import ExitStack
from dataclasses import replace

import httpx
import pytest

from tests.support.model_hub import ModelHub, labels_of, word_classifier
from tests.support.running import command, eventually, gateway, process
from turnstream.emotion.models.builtin import builtin_folder
from turnstream.emotion.models.presets import PRESETS
from turnstream.emotion.scoring.profiles import load_profile
from turnstream.models.hub import base_model
from turnstream.settings import Settings

API = "/api/emotion-analyzer/v1"
SMALL = "horizon-small"


@pytest.fixture(scope="module")
def builtin():
    return builtin_folder(Settings().model_dir)


@pytest.fixture
def hub(builtin, tmp_path, monkeypatch):
    labels = labels_of(load_profile("go-emotions-28"))
    with ModelHub() as hub:
        hub.repositories[PRESETS[SMALL].source] = word_classifier(
            tmp_path / "served", labels, "onnx/model_quantized.onnx"
        )
        for name, value in hub.environment(tmp_path / "cache").items():
            monkeypatch.setenv(name, value)
        yield hub


@pytest.fixture
def start_worker(settings, hub, builtin, tmp_path):
    """Its models are in `tmp_path / name`, and its log is beside them."""
    with ExitStack() as started:

        def start(name, with_builtin=True, **more):
            disk = tmp_path / name
            disk.mkdir(exist_ok=True)
            if with_builtin and not (disk / builtin.name).exists():
                (disk / builtin.name).symlink_to(builtin)
            log = started.enter_context(disk.with_suffix(".log").open("w"))
            return started.enter_context(
                process(settings, "worker", "emotion", output=log, model_dir=disk, **more)
            )

        yield start


async def state_when(client, holds):
    async def check():
        state = await client.models()
        return holds(state) and state

    return await eventually(check)


def info(state, model=SMALL):
    return next(each for each in state.models if each.id == model)


async def serving(client, replicas=1):
    async def check():
        workers = await client.log.leases.replicas("emotion")
        return len(workers) == replicas and all(w.partitions and w.health.ready for w in workers)

    await eventually(check)


async def models_scoring(client):
    turns = [client.score_turn(f"session {number}", "I am so sad.") for number in range(8)]
    return {turn.model for turn in await asyncio.gather(*turns)}


async def metrics_of(client):
    [worker] = await client.log.leases.replicas("emotion")
    async with httpx.AsyncClient(trust_env=False) as http:
        lines = (await http.get(f"{worker.address}/metrics")).text.splitlines()
    own = (line.split() for line in lines if line.startswith("turnstream_emotion_"))
    return {name.removeprefix("turnstream_emotion_"): float(value) for name, value in own}


async def test_a_download_and_a_choice_reach_every_replica(
    settings, client, hub, start_worker, tmp_path
):
    start_worker("a"), start_worker("b")
    await serving(client, 2)
    await client.score_turn("old", "I am so sad.")
    before = await client.session("old")

    async with gateway(settings) as http:
        hub.flowing.clear()
        begun = await http.post(f"{API}/model/download", json={"id": PRESETS[SMALL].source.lower()})
        assert begun.status_code == 202
        assert [each["id"] for each in begun.json()["models"] if each["takesOver"]] == [SMALL]
        assert len(begun.json()["models"]) == len(PRESETS)
        await eventually(lambda: sum(path.endswith(".onnx") for path in hub.fetched) == 2)
        shown = (await http.get(f"{API}/state")).json()
        assert (shown["activeModelId"], shown["fallbackActive"]) == ("builtin", False)
        assert shown["models"][1].items() >= {"id": SMALL, "downloading": True}.items()
        assert await models_scoring(client) == {"builtin"}

        hub.flowing.set()
        state = await state_when(client, lambda state: info(state).downloaded)
        assert info(state).progress.percent == 100
        assert await models_scoring(client) == {SMALL}

        for model in ("builtin", SMALL):
            chosen = await http.post(f"{API}/model/select", json={"id": model})
            assert chosen.json()["activeModelId"] == model
            assert await models_scoring(client) == {model}

        sessions = await client.sessions()
        trial = (await http.post(f"{API}/test", json={"text": "such grief"})).json()
        assert (trial["modelId"], trial["scores"]["sad"]) == (SMALL, 0.9975)
        assert trial["latencyMs"] > 0
        assert await client.sessions() == sessions

        deleted = (await http.delete(f"{API}/model/{SMALL}")).json()
        assert (deleted["activeModelId"], deleted["fallbackActive"]) == ("builtin", False)
        await eventually(lambda: not list(tmp_path.glob(f"[ab]/{SMALL}")))
    assert await client.session("old") == before
    assert not (await client.rebuild(verify=True)).differences


async def test_a_broken_download_leaves_nothing_and_a_damaged_model_falls_back(
    client, hub, start_worker, tmp_path
):
    worker = start_worker("a")
    await serving(client)
    hub.cut_off = True
    await client.download_model(SMALL)
    state = await state_when(client, lambda state: info(state).error)
    assert not info(state).downloaded
    assert [path.suffix for path in tmp_path.glob(f"a/*{SMALL}*")] == [".lock"]

    hub.cut_off = False
    await client.download_model(SMALL)
    await state_when(client, lambda state: info(state).downloaded)
    await client.select_model(SMALL)
    worker.terminate()
    await asyncio.to_thread(worker.wait)
    graph = tmp_path / "a" / SMALL / "onnx" / "model_quantized.onnx"
    graph.write_bytes(graph.read_bytes().replace(b"\xc0\xc0", b"\xc0\x40"))

    start_worker("a")
    await serving(client)
    idle = await metrics_of(client)
    assert await models_scoring(client) == {"builtin"}
    state = await client.models()
    assert (state.fallback_active, info(state).damaged) == (True, True)
    metrics = await metrics_of(client)
    assert (metrics["fallback"], metrics["inference_seconds_count"]) == (1, 8)
    assert metrics["tokens_total"] - idle["tokens_total"] == 8 * 5
    assert metrics['turns_total{dominant="sad",role="assistant"}'] == 8

    await client.download_model(SMALL)
    state = await state_when(client, lambda state: state.active_model_id == SMALL)
    assert not info(state).damaged
    assert (await metrics_of(client))["fallback"] == 0
    lines = map(json.loads, (tmp_path / "a.log").read_text().splitlines())
    [warning] = [line["message"] for line in lines if line["level"] == "warning"]
    assert "damaged" in warning


async def test_with_no_model_at_all_turns_wait_in_the_inbox(
    client, start_worker, builtin, tmp_path
):
    start_worker("a", with_builtin=False)
    await client.publish_turn("s", "I am so sad.")
    await state_when(client, lambda state: info(state, "builtin").error)
    status = await client.status()
    assert (status.ready, status.backlog["turns"]) == (False, 1)
    assert "HF_ENDPOINT" in " ".join(status.waiting_for)

    (tmp_path / "a" / builtin.name).symlink_to(builtin)
    assert (await eventually(lambda: client.session("s"))).emotion.dominant == "sad"
    assert await client.dead_letters() == []


async def test_a_folder_is_chosen_with_a_profile_and_never_removed(
    settings, client, start_worker, tmp_path
):
    async def model(*arguments):
        return await asyncio.to_thread(command, settings, "model", *arguments)

    folder = word_classifier(tmp_path / "my 模型", ["yay", "meh"])
    profile = tmp_path / "mine.toml"
    profile.write_text('activation = "softmax"\n[dimensions]\npleasant = ["yay"]\n')
    start_worker("a")
    await serving(client)

    refused = await model("select", folder)
    assert refused.returncode == 1
    assert "no profile is known for the labels" in refused.stderr
    state = await client.models()
    assert (state.selected_model_id, state.fallback_active) == ("builtin", False)
    assert (info(state, str(folder)).needs_profile, info(state, str(folder)).damaged) == (
        True,
        False,
    )

    assert (await model("select", folder, "--profile", profile)).returncode == 0
    assert not info(await client.models(), str(folder)).needs_profile
    turn = await client.score_turn("s", "yay")
    assert (turn.model, turn.profile, turn.scores.pleasant) == (str(folder), "mine", 1.0)

    async with gateway(settings) as http:
        state = (await http.delete(f"{API}/model/{str(folder).replace('/', '%2F')}")).json()
    assert [each["id"] for each in state["models"]] == list(PRESETS)
    assert (folder / "model.onnx").exists()


async def test_a_configured_repository_is_fetched_by_the_worker(
    client, hub, start_worker, tmp_path
):
    labels = labels_of(load_profile("legacy-11"))
    hub.repositories["my/model"] = word_classifier(tmp_path / "mine", labels)
    start_worker("a", emotion_model="my/model")
    await serving(client)
    turn = await client.score_turn("s", "fear")
    assert (turn.model, turn.profile) == ("my/model", "legacy-11")
    assert turn.scores.unwell == pytest.approx(turn.scores.anxious / 2, abs=1e-4)


async def test_each_refusal_has_its_code(settings):
    refusals = [
        ("model/select", {}, 400, "invalid_body"),
        ("model/download", {"id": 7}, 400, "invalid_body"),
        ("test", {"text": ""}, 400, "invalid_body"),
        ("test", {"text": "x" * (2**20 + 1)}, 413, "too_large"),
        ("model/select", {"id": "nope"}, 404, "unknown_model"),
        ("model/download", {"id": "../up"}, 404, "unknown_model"),
        ("model/download", {"id": str(settings.home)}, 404, "unknown_model"),
        ("model/select", {"id": SMALL}, 409, "not_downloaded"),
        ("model/download", {"id": "legacy-tabularisai"}, 409, "needs_export"),
        ("model/select", {"id": "zh-johnson-small"}, 409, "needs_export"),
        ("test", {"text": "hello"}, 503, "model_unavailable"),
        ("model/builtin", None, 400, "invalid_body"),
        ("model/no/such", None, 404, "unknown_model"),
    ]
    async with gateway(settings) as http:
        for path, body, *expected in refusals:
            method = "DELETE" if body is None else "POST"
            reply = await http.request(method, f"{API}/{path}", json=body)
            assert [reply.status_code, reply.json()["error"]["code"]] == expected, path


def test_with_nothing_running_the_commands_act_on_this_machine(
    settings, hub, tmp_path, monkeypatch
):
    def model(*arguments):
        done = command(replace(settings, redis_url=None), "model", *arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout

    monkeypatch.setenv("TURNSTREAM_MODEL_DIR", str(tmp_path / "disk"))
    listing = model("list")
    assert f"turnstream model download {SMALL}" in listing
    assert "non-commercial" in listing
    assert json.loads(model("download", SMALL, "--json"))["selectedModelId"] == SMALL
    assert model("test", "pure disgust").startswith(f"unwell ({SMALL}, ")
    model("delete", SMALL)
    assert not (tmp_path / "disk" / SMALL).exists()


def test_prepared_models_work_when_moved_and_with_no_hub(settings, hub, tmp_path):
    base, alone = base_model(Settings().model_dir), replace(settings, redis_url=None)
    shutil.copytree(base, tmp_path / "built" / base.name, copy_function=os.symlink)
    assert command(alone, "model", "prepare", "--slim", "--model-dir", tmp_path / "built").stdout
    moved = (tmp_path / "built").rename(tmp_path / "moved")
    kinds = sorted(folder.name.partition("-")[0] for folder in moved.glob("[!.]*"))
    assert kinds == ["classifier", "encoder"]
    assert (
        command(alone, "model", "test", "我很开心！", "--model-dir", moved).stdout[:8] == "pleasant"
    )
    assert hub.fetched == []
    shutil.rmtree(moved)
