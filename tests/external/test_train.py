"""Needs the train extra. The public sets are stood in for by a few rows of the same form."""

import json
import random
import subprocess

import numpy as np
import pytest
import torch
from msgspec.structs import replace

from tests.support.emotion_sentences import held_out_sentences
from tests.support.running import COMMAND
from turnstream.emotion.models.builtin import ADAPTER, builtin_folder
from turnstream.emotion.training import recipe, run
from turnstream.emotion.training.examples import LABELS, OUTPUTS
from turnstream.emotion.training.network import Network
from turnstream.models.classifier import Classifier
from turnstream.models.hub import base_model
from turnstream.models.tokens import Tokenizer
from turnstream.settings import Settings

MODEL_DIR = Settings().model_dir
TEAMS = ["Billing", "Search", "Storage", "Mobile", "Payments", "Support", "Design", "Sales"]


def turnstream(*arguments):
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True)


def write(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(map(json.dumps, rows)))
    return path


def jargon(teams):
    meanings = {"{} is at code amber.": "anxious", "{}已经挂绿旗。": "pleasant"}
    return [{"text": t.format(team), "label": d} for team in teams for t, d in meanings.items()]


def accuracy(file, model):
    result = turnstream("eval", "emotion", file, "--model", model, "--json")
    return json.loads(result.stdout)["accuracy"]


def test_a_users_labels_are_learnt_and_the_rest_is_not_forgotten(tmp_path):
    own, unseen = (
        write(tmp_path / "own", jargon(TEAMS[:5])),
        write(tmp_path / "new", jargon(TEAMS[5:])),
    )
    general = [{"text": text, "label": label} for _, label, text in held_out_sentences()]

    trained = turnstream("model", "train", own, "--out", tmp_path / "model")
    assert trained.returncode == 0, trained.stderr
    assert accuracy(unseen, "builtin") <= 0.5
    assert accuracy(unseen, tmp_path / "model") == 1
    assert accuracy(write(tmp_path / "general", general), tmp_path / "model") >= 0.9


def test_a_folder_with_other_files_is_left_alone(tmp_path):
    own = write(tmp_path / "own.jsonl", jargon(TEAMS))
    refused = turnstream("model", "train", own, "--out", tmp_path)
    assert "holds other files" in refused.stderr
    assert list(tmp_path.iterdir()) == [own]


def test_a_missing_public_set_is_named(tmp_path):
    refused = turnstream("model", "train", "--data", tmp_path, "--out", tmp_path / "model")
    assert refused.stderr.startswith("error: cannot read")
    assert "goemotions" in refused.stderr


@pytest.fixture
def data(tmp_path):
    folder = tmp_path / "data" / "emotion"
    rows = [{"text": f"So much {label}.", "labels": [label]} for label in LABELS]
    write(folder / "goemotions/train.jsonl", rows)
    for language in ("chn", *recipe.OTHER_LANGUAGES):
        rows = [{"text": f"{language} {number}", "labels": ["joy"]} for number in range(9)]
        write(folder / f"brighter/{language}_train.jsonl", rows)
    write(folder / "replies/train.jsonl", [{"text": "I sorted it in place. 列表就地排序。"}])
    english, chinese = "what is the time in Lisbon now", "里斯本现在是几点钟"
    write(folder.parent / "intent/clinc150/train.jsonl", [{"text": english, "intent": "time"}])
    write(folder.parent / "intent/massive_zh/train.jsonl", [{"text": chinese, "intent": "time"}])
    write(folder.parent / "skills/toole/history.jsonl", [{"query": english}])
    dialogue = {"turns": [{"role": "user", "text": chinese}]}
    write(folder.parent / "conversations/crosswoz/train.jsonl", [dialogue])
    turn = {"user": "it is still blank", "signal": "complaint", "reply": "It was not saved."}
    write(folder.parent / "sessions/coding/train.jsonl", [{"id": "s", "turns": [turn]}])
    return folder.parent


def test_a_stopped_run_goes_on_and_ends_with_the_same_bytes(data, tmp_path, monkeypatch):
    def brief_stages(corpus, seed):
        return [
            replace(stage, passes=[random.Random(0).sample(stage.passes[0], 32)])
            for stage in recipe.builtin_stages(corpus, seed)
        ]

    def train(out, progress):
        run.train_model(
            out, data=data, own=[], model_dir=MODEL_DIR, seed=0, threads=1, progress=progress
        )
        return [(out / name).read_bytes() for name in (ADAPTER.name, "picker.json.gz")]

    def stop_in_the_second(stage, _):
        if stage != "public":
            raise KeyboardInterrupt

    monkeypatch.setattr(run, "builtin_stages", brief_stages)
    whole, resumed = [], []
    expected = train(tmp_path / "whole", lambda stage, _: whole.append(stage))
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "stopped", stop_in_the_second)
    assert train(tmp_path / "stopped", lambda stage, _: resumed.append(stage)) == expected
    assert resumed == whole[1:]


def test_the_int8_model_agrees_with_the_network_that_was_trained():
    base, classifier = base_model(MODEL_DIR), Classifier(builtin_folder(MODEL_DIR))
    network, tokenizer = Network(base, OUTPUTS, 0), Tokenizer(base)
    network.load(ADAPTER)
    texts = [tokenizer.ids(text) for _, _, text in held_out_sentences()[::8]]
    with torch.no_grad():
        exact = network.logits([tokenizer.framed(ids) for ids in texts]).sigmoid().numpy()
    exact = exact[:, : len(LABELS)]
    shipped = 1 / (1 + np.exp(-np.array([classifier.logits(ids) for ids in texts])))
    assert np.abs(exact - shipped).max(axis=1).mean() < 0.05
