import json
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from onnx import TensorProto

from tests.support.model_hub import word_classifier
from turnstream.contract.errors import TurnstreamError, Unavailable
from turnstream.models.classifier import Classifier
from turnstream.models.folders import ensure_folder, has_damaged_weights, remove_folder
from turnstream.models.layout import checkpoint_files, choose_graph, classifier_files
from turnstream.models.quantize import quantize_columns

COMPANIONS = ["config.json", "tokenizer.json"]


def write_weights(staging):
    (staging / "model.onnx").write_text("weights")


@settings(derandomize=True, max_examples=60)
@given(arrays(np.float32, (8, 3), elements=st.integers(-9000, 9000).map(lambda n: n / 1024)))
def test_quantized_weights_are_close_and_no_pair_can_overflow_sixteen_bits(matrix):
    integers, scales = quantize_columns(matrix)
    assert (np.abs(integers * scales - matrix) <= scales * 0.501).all()
    assert np.abs(integers[:-1].astype(int) + integers[1:]).max() * 255 < 2**15


def test_a_failed_fill_leaves_nothing(tmp_path):
    def fail(staging):
        write_weights(staging)
        raise OSError(28, "No space left on device")

    with pytest.raises(Unavailable, match="No space left"):
        ensure_folder(tmp_path / "model", fail)
    assert [path for path in tmp_path.iterdir() if path.suffix != ".lock"] == []


def test_what_a_killed_process_left_is_cleared(tmp_path):
    (tmp_path / ".model.partial").mkdir()
    (tmp_path / ".model.partial" / "half").touch()
    folder = ensure_folder(tmp_path / "model", write_weights)
    assert [path.name for path in tmp_path.rglob("half")] == []
    remove_folder(folder)
    assert not folder.exists()


def test_a_folder_is_made_again_only_when_it_is_damaged(tmp_path):
    folder = ensure_folder(tmp_path / "model", write_weights)
    ensure_folder(folder, lambda _: pytest.fail("made twice"))
    assert not has_damaged_weights(folder)
    (folder / "model.onnx").write_text("weighty")
    assert has_damaged_weights(folder)
    assert (ensure_folder(folder, write_weights) / "model.onnx").read_text() == "weights"


def test_processes_that_start_together_make_a_folder_once(tmp_path):
    program = """
import pathlib, sys, time
from turnstream.models.folders import ensure_folder
def fill(staging):
    print("made")
    (staging / "first").touch()
    time.sleep(0.3)
    (staging / "last").touch()
print(end="."); sys.stdout.flush(); sys.stdin.read()
assert (ensure_folder(pathlib.Path(sys.argv[1]), fill) / "last").exists()
"""
    command = [sys.executable, "-c", program, tmp_path / "model"]
    racers = [subprocess.Popen(command, stdin=-1, stdout=-1) for _ in range(3)]
    for racer in racers:
        racer.stdout.read(1)
    for racer in racers:
        racer.stdin.close()
    assert sorted(racer.stdout.read() for racer in racers) == [b"", b"", b"made\n"]
    assert [racer.wait() for racer in racers] == [0, 0, 0]


def test_the_quantized_graph_is_fetched_with_its_weights_and_nothing_else():
    graphs = ["onnx/model.onnx", "onnx/model_quantized.onnx", "onnx/model_quantized.onnx_data"]
    assert classifier_files([*COMPANIONS, *graphs, "model.safetensors"]) == COMPANIONS + graphs[1:]


def test_an_export_fetches_one_copy_of_the_weights_and_no_code():
    names = ["config.json", "model.safetensors", "pytorch_model.bin", "model.py", "onnx/a.json"]
    assert checkpoint_files(names) == ["config.json", "model.safetensors"]


@pytest.mark.parametrize(
    ("names", "code", "words"),
    [
        ([*COMPANIONS, "model.safetensors"], "needs_export", "model export"),
        (["config.json", "model.onnx"], "model_unavailable", "no tokenizer.json"),
    ],
)
def test_an_incomplete_model_is_refused_by_what_it_lacks(names, code, words):
    with pytest.raises(TurnstreamError, match=words) as refusal:
        choose_graph(names)
    assert refusal.value.code == code


@pytest.mark.parametrize("integers", [TensorProto.INT64, TensorProto.INT32])
def test_a_foreign_classifier_sees_the_whole_text(tmp_path, integers):
    classifier = Classifier(word_classifier(tmp_path, ["joy", "fear"], "onnx/m.onnx", integers))
    assert classifier.labels == ("joy", "fear")
    assert classifier.tokenize("joy") == [3]
    ids = classifier.tokenize("so " * 300 + "fear")
    assert len(ids) == 301
    assert classifier.logits(ids).tolist() == [-6, 6]
    assert classifier.max_tokens == 510
    with pytest.raises(ValueError, match="takes 510"):
        classifier.logits([3] * 511)


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("model.onnx", "junk", "Protobuf parsing failed"),
        ("tokenizer.json", "{", "cannot load"),
        ("config.json", "{}", "config.json: .*id2label"),
        ("config.json", json.dumps({"id2label": {"0": "joy"}}), "each of 1 labels"),
    ],
)
def test_a_bad_folder_fails_at_load_in_one_line(tmp_path, name, content, words):
    (word_classifier(tmp_path, ["joy", "fear"]) / name).write_text(content)
    with pytest.raises(Unavailable, match=words) as refusal:
        Classifier(tmp_path)
    assert "\n" not in refusal.value.message
