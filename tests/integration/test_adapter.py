import json

import numpy as np
from safetensors.numpy import save_file

from tests.support.full_precision import mean_of_tokens, standardized, word_vectors
from turnstream.models.adapter import CUE_SHARE
from turnstream.models.classifier import Classifier
from turnstream.models.convert import write_classifier
from turnstream.models.hub import base_model
from turnstream.models.tokens import Tokenizer
from turnstream.settings import Settings

WEIGHT = "encoder.layer.11.output.dense.weight"
SHAPES = {
    f"{WEIGHT}.lora_a": (4, 1536),
    f"{WEIGHT}.lora_b": (384, 4),
    "head.weight": (2, 384),
    "head.bias": (2,),
    "cues.weight": (5, 384),
    "cues.bias": (5,),
    "cue_head.weight": (2, 5),
    "cue_head.bias": (2,),
}


def test_an_adapter_is_merged_into_an_ordinary_classifier(tmp_path):
    random, base = np.random.default_rng(0), base_model(Settings().model_dir)
    tensors = {name: random.normal(0, 0.2, SHAPES[name]).astype(np.float32) for name in SHAPES}
    metadata = {"labels": json.dumps(["yes", "no"]), "layers": "12"}
    save_file(tensors, tmp_path / "adapter.safetensors", metadata)
    write_classifier(base, tmp_path / "adapter.safetensors", tmp_path)
    classifier = Classifier(tmp_path)

    down, up, head, offset, cues, cue_bias, cue_head, cue_offset = tensors.values()
    ids = classifier.tokenize("I am so happy today!")
    framed = Tokenizer(tmp_path).framed(ids)
    by_encoder = head @ mean_of_tokens(base, framed, {WEIGHT: up @ down}) + offset
    shown = standardized(word_vectors(base, framed)) @ cues.T + cue_bias
    by_cues = cue_head @ shown.max(0).clip(0) + cue_offset
    assert classifier.labels == ("yes", "no")
    exact = (1 - CUE_SHARE) * by_encoder + CUE_SHARE * by_cues
    assert np.allclose(classifier.logits(ids), exact, atol=0.15)
