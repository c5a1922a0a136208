import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import platformdirs
import pytest
from safetensors.numpy import save_file

from tests.support.full_precision import mean_of_tokens, standardized, word_vectors
from tests.support.model_hub import ModelHub
from turnstream.contract.errors import InvalidInput
from turnstream.models.build import build_classifier, build_encoder, classifier_folder
from turnstream.models.classifier import Classifier
from turnstream.models.encoder import load_encoder
from turnstream.models.hub import base_model
from turnstream.models.tokens import Tokenizer

MODEL_DIR = platformdirs.user_cache_path("turnstream") / "models"
TEXTS = ["I am so happy today!", "我今天非常开心！", "The disk is full, so the build stopped."]
HEAD = {"head.weight": np.zeros((2, 384), np.float16), "head.bias": np.zeros(2, np.float16)}


@pytest.fixture(scope="module")
def encoder():
    return load_encoder(MODEL_DIR)


@pytest.fixture(scope="module")
def tokenizer():
    return Tokenizer(build_encoder(MODEL_DIR))


@pytest.fixture
def own_dir(tmp_path):
    """A model_dir with the download in place, and nothing built."""
    base = base_model(MODEL_DIR)
    (tmp_path / base.name).symlink_to(base)
    yield tmp_path
    shutil.rmtree(tmp_path)


def adapter_file(folder, tensors, version="1"):
    metadata = {"format": version, "labels": json.dumps(["yes", "no"])}
    save_file(tensors, folder / "adapter.safetensors", metadata)
    return folder / "adapter.safetensors"


def encode_elsewhere(model_dir, environment):
    program = """
import pathlib, sys
from turnstream.contract.errors import Unavailable
from turnstream.models.encoder import load_encoder
assert not {"onnxruntime", "tokenizers", "sentencepiece", "onnx"} & set(sys.modules)
try:
    print(load_encoder(pathlib.Path(sys.argv[1])).encode(["hello"]).shape)
except Unavailable as error:
    print(error)
"""
    command = [sys.executable, "-c", program, model_dir]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    return done.stdout + done.stderr


def test_a_translation_is_nearer_than_another_topic(encoder):
    english, chinese, other = encoder.encode(TEXTS)
    assert english @ chinese > 0.9
    assert english @ other < 0.3


def test_vectors_are_close_to_full_precision(encoder, tokenizer):
    base = base_model(MODEL_DIR)
    for text, vector in zip(TEXTS, encoder.encode(TEXTS), strict=True):
        exact = mean_of_tokens(base, tokenizer.framed(tokenizer.ids(text)))
        assert vector @ exact / np.linalg.norm(exact) > 0.99


def test_a_vector_depends_on_neither_its_batch_nor_its_thread(encoder):
    with ThreadPoolExecutor(3) as pool:
        alone = np.concatenate(list(pool.map(lambda text: encoder.encode([text]), TEXTS * 3)))
    assert np.array_equal(alone, encoder.encode(TEXTS * 3))


def test_odd_texts_give_unit_vectors(encoder):
    vectors = encoder.encode(["", " \n", "\0", "\ud83d", "长" * 2**20], max_tokens=9999)
    assert np.allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)
    assert encoder.encode([]).shape == (0, encoder.dimensions)


def test_only_the_first_tokens_are_encoded(encoder):
    start = "the cat sat on the mat " * 4
    assert np.array_equal(*encoder.encode([start, start + "dog " * 200_000], max_tokens=16))


def test_the_small_tokenizer_agrees_with_the_published_one(tokenizer, tmp_path):
    shutil.copy(base_model(MODEL_DIR) / "tokenizer.json", tmp_path)
    published = Tokenizer(tmp_path)
    for text in [*TEXTS, "ＡＢＣ  café\n😭 \U000e0041 привет こんにちは", "word " * 400]:
        assert tokenizer.framed(tokenizer.ids(text)) == published.framed(published.ids(text))


def test_an_adapter_is_merged_into_an_ordinary_classifier(own_dir, tokenizer):
    random = np.random.default_rng(0)
    weight, bias = "encoder.layer.11.output.dense.weight", "encoder.layer.11.output.LayerNorm.bias"
    shapes = {
        f"{weight}.lora_a": (4, 1536),
        f"{weight}.lora_b": (384, 4),
        f"{bias}.delta": (384,),
        "head.weight": (2, 384),
        "head.bias": (2,),
    }
    tensors = {name: random.normal(0, 0.2, shapes[name]).astype(np.float16) for name in shapes}
    classifier = Classifier(build_classifier(own_dir, adapter_file(own_dir, tensors)))
    a, b, delta, head, offset = (tensor.astype(np.float32) for tensor in tensors.values())
    ids = classifier.tokenize(TEXTS[0])
    base = base_model(own_dir)
    exact = mean_of_tokens(base, tokenizer.framed(ids), {weight: b @ a, bias: delta})
    assert classifier.labels == ("yes", "no")
    assert np.allclose(classifier.logits(ids), head @ exact + offset, atol=0.15)
    assert classifier_folder(own_dir, adapter_file(own_dir, HEAD)) != classifier.folder


def test_an_adapters_cues_get_their_share_of_the_logits(own_dir, tokenizer):
    random = np.random.default_rng(0)
    shapes = {"cues.weight": (5, 384), "cues.bias": (5,), "cue_head.weight": (2, 5)}
    tensors = {name: random.normal(0, 0.2, shapes[name]).astype(np.float32) for name in shapes}
    tensors |= {"head.weight": np.zeros((2, 384)), "head.bias": np.ones(2)}
    tensors |= {"cue_head.bias": np.zeros(2)}
    classifier = Classifier(build_classifier(own_dir, adapter_file(own_dir, tensors)))
    ids = classifier.tokenize(TEXTS[0])
    words = word_vectors(base_model(own_dir), tokenizer.framed(ids))
    shown = standardized(words) @ tensors["cues.weight"].T + tensors["cues.bias"]
    exact = 0.7 + 0.3 * tensors["cue_head.weight"] @ shown.max(0).clip(0)
    assert np.allclose(classifier.logits(ids), exact, atol=0.05)


@pytest.mark.parametrize(
    ("tensors", "version", "words"),
    [
        (HEAD, "2", "format is 2"),
        (HEAD | {"head.bias": np.zeros(3)}, "1", "head does not fit 384 inputs, 2 outputs"),
        (HEAD | {"cues.bias": np.zeros(3)}, "1", "cues does not fit"),
        (HEAD | {"encoder.layer.99.delta": np.zeros(3)}, "1", "layer.99.delta fits no weight"),
    ],
)
def test_an_adapter_that_does_not_fit_is_refused(own_dir, tensors, version, words):
    with pytest.raises(InvalidInput, match=words):
        build_classifier(own_dir, adapter_file(own_dir, tensors, version))
    assert list(own_dir.glob("classifier-*")) == []


def test_no_network_is_one_line_and_a_copied_encoder_needs_none(tmp_path):
    with ModelHub() as hub:
        gone = hub.environment(tmp_path / "cache")
    [line] = encode_elsewhere(tmp_path / "models", gone).splitlines()
    assert f"from {hub.url}" in line
    assert "HF_ENDPOINT" in line

    built = build_encoder(MODEL_DIR)
    shutil.copytree(built, tmp_path / "models" / built.name)
    assert encode_elsewhere(tmp_path / "models", gone) == "(1, 384)\n"
    shutil.rmtree(tmp_path / "models")
