"""Making the sentence encoder and the built-in classifier from one download, without PyTorch."""

import hashlib
from pathlib import Path

from turnstream.models.folders import ensure_folder
from turnstream.models.hub import BASE_REVISION, base_model

# Raise the number whenever the same weights would give different files, so that they are rebuilt.
BUILD_REVISION = f"{BASE_REVISION[:8]}-5"


def build_encoder(model_dir: Path) -> Path:
    def fill(staging: Path) -> None:
        from turnstream.models.convert import write_encoder

        write_encoder(base_model(model_dir), staging)

    return ensure_folder(model_dir / f"encoder-{BUILD_REVISION}", fill)


def build_classifier(model_dir: Path, adapter: Path) -> Path:
    """An ordinary classifier folder: the base model with `adapter` merged into it."""

    def fill(staging: Path) -> None:
        from turnstream.models.convert import write_classifier

        write_classifier(base_model(model_dir), adapter, staging)

    return ensure_folder(classifier_folder(model_dir, adapter), fill)


def classifier_folder(model_dir: Path, adapter: Path) -> Path:
    """Where that adapter's classifier is, once built."""
    digest = hashlib.sha256(adapter.read_bytes()).hexdigest()[:12]
    return model_dir / f"classifier-{BUILD_REVISION}-{digest}"
