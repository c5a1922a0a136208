"""The built-in model: the base encoder, with an adapter that ships in the package."""

from pathlib import Path

from turnstream.models.build import build_classifier

ADAPTER = Path(__file__).parents[1] / "assets" / "adapter.safetensors"
BUILTIN_PROFILE = "go-emotions-28"


def builtin_folder(model_dir: Path) -> Path:
    """Its classifier folder, downloaded and built at first use."""
    return build_classifier(model_dir, ADAPTER)
