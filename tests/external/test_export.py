"""Needs the train extra, and downloads a 270 MB checkpoint."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
import torch
import transformers

from turnstream.models.classifier import Classifier

SENTIMENT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
PROFILE = 'activation = "softmax"\n[dimensions]\npleasant = ["POSITIVE"]\nsad = ["NEGATIVE"]\n'
TINY = {
    "hidden_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "intermediate_size": 64,
    "vocab_size": 30522,
    "num_labels": 8,
    "initializer_range": 0.2,
}


@pytest.fixture
def model(tmp_path):
    def run(*arguments):
        places = {"TURNSTREAM_MODEL_DIR": f"{tmp_path}/models", "TURNSTREAM_HOME": f"{tmp_path}/up"}
        command = [sys.executable, "-m", "turnstream", "model", *arguments]
        return subprocess.run(command, env=os.environ | places, capture_output=True, text=True)

    return run


def save(network, folder):
    network.save_pretrained(folder)
    transformers.AutoTokenizer.from_pretrained(SENTIMENT).save_pretrained(folder)
    return folder


def test_a_hub_classifier_is_exported_and_then_scores(model, tmp_path):
    exported = model("export", SENTIMENT)
    assert exported.returncode == 0, exported.stderr
    [graph] = tmp_path.glob("models/**/*.onnx")
    assert graph.stat().st_size < 80e6

    (tmp_path / "sentiment.toml").write_text(PROFILE)
    flags = ("--model", SENTIMENT, "--profile", tmp_path / "sentiment.toml", "--json")
    for text, dimension in [("I love this!", "pleasant"), ("What a miserable day.", "sad")]:
        assert json.loads(model("test", text, *flags).stdout)["scores"][dimension] > 0.9


@pytest.mark.parametrize(
    "config",
    [
        transformers.XLMRobertaConfig(**TINY, max_position_embeddings=514),
        transformers.DebertaV2Config(
            **TINY, relative_attention=True, position_buckets=256, pos_att_type=["p2c", "c2p"]
        ),
    ],
    ids=lambda config: config.model_type,
)
def test_other_architectures_agree_with_pytorch_at_every_length(model, tmp_path, config):
    torch.manual_seed(0)
    network = transformers.AutoModelForSequenceClassification.from_config(config).eval()
    exported = model("export", save(network, tmp_path / "source"), "--out", tmp_path / "out")
    assert exported.returncode == 0, exported.stderr

    classifier = Classifier(tmp_path / "out")
    for length in (1, 40, classifier.max_tokens):
        ids = list(range(2000, 2000 + length))
        exact = network(torch.tensor([[101, *ids, 102]])).logits[0].detach().numpy()
        assert np.corrcoef(classifier.logits(ids), exact)[0, 1] > 0.95


def test_a_model_with_no_trained_head_is_refused_and_leaves_nothing(model, tmp_path):
    encoder = transformers.BertModel(transformers.BertConfig(**TINY))
    refused = model("export", save(encoder, tmp_path / "source"), "--out", tmp_path / "out")
    assert refused.returncode != 0
    assert "not a trained classifier" in refused.stderr
    assert not (tmp_path / "out").exists()
