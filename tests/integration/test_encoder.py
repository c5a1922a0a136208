import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import platformdirs
import pytest

from tests.support.full_precision import mean_of_tokens
from tests.support.model_hub import ModelHub
from turnstream.models.build import build_encoder
from turnstream.models.encoder import load_encoder
from turnstream.models.hub import base_model
from turnstream.models.tokens import Tokenizer

MODEL_DIR = platformdirs.user_cache_path("turnstream") / "models"
TEXTS = ["I am so happy today!", "我今天非常开心！", "The disk is full, so the build stopped."]


@pytest.fixture(scope="module")
def encoder():
    return load_encoder(MODEL_DIR)


@pytest.fixture(scope="module")
def tokenizer():
    return Tokenizer(build_encoder(MODEL_DIR))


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
