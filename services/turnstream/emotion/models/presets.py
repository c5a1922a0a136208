"""The models that have a name here, and how any other folder or repository is described."""

import re
from pathlib import Path

from msgspec import Struct, to_builtins

from turnstream.contract.errors import NotFound
from turnstream.contract.models import BUILTIN, ProfileData
from turnstream.models.hub import BASE_REPOSITORY, BASE_REVISION

PREFERRED = "horizon-small"
"""The default once it is installed."""

_REPOSITORY = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)
_HORIZON_FILES = ("config.json", "tokenizer.json", "onnx/model_quantized.onnx")


class ModelSpec(Struct, frozen=True):
    id: str
    source: str
    description: str = ""
    license: str = "unknown"
    notice: str | None = None
    profile: str | None = None
    download_bytes: int = 0
    files: tuple[str, ...] = ()
    needs_export: bool = False
    revision: str | None = None
    """The commit to fetch. Without one, it is the newest."""

    @property
    def is_folder(self) -> bool:
        """A folder of the user's own, which is never written to or removed."""
        return Path(self.source).is_absolute()


PRESETS = {
    spec.id: spec
    for spec in (
        ModelSpec(
            BUILTIN,
            BASE_REPOSITORY,
            "Multilingual, tuned on assistant replies",
            "Apache-2.0",
            profile="go-emotions-28",
            download_bytes=485_000_000,
            revision=BASE_REVISION,
        ),
        ModelSpec(
            PREFERRED,
            "Horizon-Labs/multilingual-emotions-small",
            "36 languages; the default once installed",
            "Apache-2.0",
            profile="go-emotions-28",
            download_bytes=303_000_000,
            revision="1bc9627f189e5aa08b00cf525c3c86052067b81e",
            files=_HORIZON_FILES,
        ),
        ModelSpec(
            "horizon-base",
            "Horizon-Labs/multilingual-emotions-base",
            "36 languages, larger",
            "Apache-2.0",
            profile="go-emotions-28",
            download_bytes=676_000_000,
            files=_HORIZON_FILES,
        ),
        ModelSpec(
            "legacy-tabularisai",
            "tabularisai/multilingual-emotion-classification",
            "Multilingual, 11 labels",
            "CC-BY-NC-4.0",
            notice="legacy-tabularisai is licensed CC-BY-NC-4.0: non-commercial use only",
            profile="legacy-11",
            needs_export=True,
        ),
        ModelSpec(
            "zh-johnson-small",
            "Johnson8187/Chinese-Emotion-Small",
            "Chinese, one label a text",
            "MIT",
            profile="zh-8",
            needs_export=True,
        ),
    )
}


def is_repository(name: str) -> bool:
    return _REPOSITORY.fullmatch(name) is not None


def spec_of(model_id: str) -> ModelSpec:
    """A preset's id, an absolute folder, or a hub repository as `owner/name`."""
    if model_id in PRESETS:
        return PRESETS[model_id]
    if Path(model_id).is_absolute():
        return ModelSpec(model_id, model_id, "A folder")
    if is_repository(model_id):
        return ModelSpec(model_id, model_id, "A hub repository")
    raise NotFound(
        f"there is no model {model_id!r}; give one of {', '.join(PRESETS)}, "
        "a folder that exists, or a hub repository as owner/name",
        code="unknown_model",
    )


def spec_typed(name: str) -> ModelSpec:
    """As `spec_of`, for what a person types: a relative folder, or a preset's repository."""
    folder = Path(name).expanduser()
    if name and name not in PRESETS and folder.is_dir():
        return spec_of(str(folder.resolve()))
    return spec_of(preset_or_same(name))


def preset_or_same(name: str) -> str:
    """A preset's id for its repository, in any letter case. `builtin`'s is only its base."""
    by_source = {spec.source.casefold(): spec.id for spec in PRESETS.values() if spec.id != BUILTIN}
    return by_source.get(name.casefold(), name)


def profile_data(name_or_path: str | Path | None) -> ProfileData | None:
    """A profile in the form in which it travels to replicas."""
    if name_or_path is None:
        return None
    # Imported here because it brings NumPy, which most uses of the client never need.
    from turnstream.emotion.scoring.profiles import load_profile

    data: ProfileData = to_builtins(load_profile(name_or_path))
    return data
