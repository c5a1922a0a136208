"""The emotion models on this machine's disk. Everything here blocks."""

import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import msgspec

from turnstream.contract.errors import Conflict, InvalidInput, TurnstreamError, Unavailable
from turnstream.contract.models import (
    BUILTIN,
    Holding,
    ModelPlan,
    ModelReport,
    ModelsState,
    ProfileData,
    Trial,
)
from turnstream.emotion import metrics
from turnstream.emotion.models.builtin import ADAPTER, builtin_folder
from turnstream.emotion.models.plan import overview, require_deletable, require_downloadable
from turnstream.emotion.models.presets import (
    PREFERRED,
    PRESETS,
    ModelSpec,
    is_repository,
    spec_of,
    spec_typed,
)
from turnstream.emotion.scoring.profiles import PROFILES, Profile, load_profile
from turnstream.emotion.scoring.scorer import Scorer
from turnstream.models import hub
from turnstream.models.build import classifier_folder
from turnstream.models.classifier import Classifier, Result, read_config
from turnstream.models.export import export_classifier
from turnstream.models.folders import ensure_folder, has_damaged_weights, remove_folder
from turnstream.models.layout import classifier_files, files_in
from turnstream.settings import Settings


class Stamp(NamedTuple):
    """Changes whenever a model's files do. All zero for a model that is not there."""

    size_bytes: int = 0
    modified: float = 0.0


class LoadedModel(NamedTuple):
    id: str
    profile: Profile
    classifier: Classifier
    scorer: Scorer

    def with_signals(self, other: "LoadedModel") -> "LoadedModel":
        return self._replace(scorer=Scorer(self.classifier, self.profile, other.classifier))

    def trial(self, text: str) -> Trial:
        started = time.perf_counter()
        scores = self.scorer.score(text)
        return Trial(scores, self.id, round((time.perf_counter() - started) * 1000, 2))


class _MeteredClassifier(Classifier):
    def run(self, ids: Sequence[int], exit_below: float | None = None) -> Result:
        metrics.TOKENS.inc(len(ids))
        return super().run(ids, exit_below)


class ModelDisk:
    def __init__(self, model_dir: Path) -> None:
        self._model_dir = model_dir
        self._builtin = classifier_folder(model_dir, ADAPTER)

    def folder(self, spec: ModelSpec) -> Path:
        if spec.id == BUILTIN:
            return self._builtin
        if spec.is_folder:
            return Path(spec.source)
        return self._model_dir / (spec.id if spec.id in PRESETS else f"hub/{spec.id}")

    def stamp(self, spec: ModelSpec) -> Stamp:
        folder = self.folder(spec)
        try:
            found = [(folder / name).stat() for name in files_in(folder)]
        except OSError:
            return Stamp()
        return Stamp(
            sum(each.st_size for each in found), max((each.st_mtime for each in found), default=0)
        )

    def added(self) -> list[str]:
        """The hub repositories that are here."""
        names = (f"{each.parent.name}/{each.name}" for each in self._model_dir.glob("hub/*/*"))
        return sorted(filter(is_repository, names))

    def default(self, configured: str | None) -> ModelSpec:
        if configured:
            return spec_typed(configured)
        return PRESETS[PREFERRED if self.stamp(PRESETS[PREFERRED]).size_bytes else BUILTIN]

    def download(self, spec: ModelSpec, progress: hub.Progress | None = None) -> Path:
        """Fetch a model that is missing or damaged. It appears only once it has been run."""
        if spec.id == BUILTIN:
            if not self._builtin.exists():
                hub.base_model(self._model_dir, progress)
            return builtin_folder(self._model_dir)
        if spec.is_folder or spec.needs_export:
            return self._require(spec)

        def fill(staging: Path) -> None:
            names = spec.files or _files_to_fetch(spec.source)
            hub.download(spec.source, names, staging, revision=spec.revision, progress=progress)
            Classifier(staging, name=spec.id)

        return ensure_folder(self.folder(spec), fill)

    def export(self, spec: ModelSpec, folder: Path | None = None) -> Path:
        """Make an INT8 model of a `transformers` one: in `folder`, or else under its own id."""
        if spec.id == BUILTIN:
            raise InvalidInput(
                f"{BUILTIN} needs no export; run `turnstream model download builtin`"
            )
        if folder is None and spec.is_folder:
            raise InvalidInput(f"say where the export of {spec.source} goes, with --out")
        if folder is not None and folder.exists() and (folder.is_file() or any(folder.iterdir())):
            raise Conflict(f"{folder} exists already; give a new or an empty folder")
        return ensure_folder(folder or self.folder(spec), partial(export_classifier, spec.source))

    def delete(self, spec: ModelSpec) -> None:
        require_deletable(spec)
        if not spec.is_folder:
            remove_folder(self.folder(spec))

    def load(self, spec: ModelSpec, profile: ProfileData | None = None) -> LoadedModel:
        """Never downloads, so that no turn waits for the network."""
        folder = self._require(spec)
        if has_damaged_weights(folder):
            remedy = "export" if spec.needs_export or spec.is_folder else "download"
            raise Unavailable(
                f"cannot load {spec.id}: its weights in {folder} are damaged; {remedy} it again",
                code="model_unavailable",
            )
        classifier = _MeteredClassifier(folder, name=spec.id)
        if profile:
            chosen = msgspec.convert(profile, Profile)
        else:
            chosen = _own_profile(spec, folder, classifier.labels)
        return LoadedModel(spec.id, chosen, classifier, Scorer(classifier, chosen))

    def lack_of_profile(self, spec: ModelSpec) -> str | None:
        """Why its labels cannot be mapped, which shows without loading it."""
        folder = self.folder(spec)
        try:
            labels = read_config(folder).labels
        except InvalidInput:
            return None  # Loading will tell of that.
        try:
            _own_profile(spec, folder, labels).reader(labels)
        except InvalidInput as error:
            return error.message
        return None

    def _require(self, spec: ModelSpec) -> Path:
        if self.stamp(spec).size_bytes:
            return self.folder(spec)
        require_downloadable(spec)
        advice = (
            "check the path" if spec.is_folder else f"run `turnstream model download {spec.id}`"
        )
        raise Conflict(f"{spec.id} is not on this machine; {advice}", code="not_downloaded")


def local_model(
    settings: Settings, name: str | None = None, profile: ProfileData | None = None
) -> LoadedModel:
    """A model for this process: the one named, else the default. `builtin` is built if need be."""
    disk = ModelDisk(settings.model_dir)
    spec = disk.default(name or settings.emotion_model)
    if spec.id == BUILTIN:
        disk.download(spec)
    return disk.load(spec, profile)


def local_state(settings: Settings) -> ModelsState:
    """What is on this machine, in the form in which workers tell it."""
    disk = ModelDisk(settings.model_dir)
    wanted = disk.default(settings.emotion_model).id
    models = {*PRESETS, *disk.added(), wanted}
    holdings = {model: Holding(disk.stamp(spec_of(model)).size_bytes) for model in models}
    configured = wanted if settings.emotion_model else None
    report = ModelReport(wanted=wanted, holdings=holdings, configured=configured)
    state = overview(ModelPlan(), [report])
    return msgspec.structs.replace(state, replicas=0)


def _files_to_fetch(repository: str) -> list[str]:
    names = hub.list_files(repository)
    try:
        return classifier_files(names) + [name for name in names if name == "profile.toml"]
    except TurnstreamError as error:
        raise type(error)(f"cannot use {repository}: {error}", code=error.code) from None


def _own_profile(spec: ModelSpec, folder: Path, labels: Sequence[str]) -> Profile:
    """The preset's, the folder's `profile.toml`, or a shipped one that knows these labels."""
    if spec.profile:
        return load_profile(spec.profile)
    if (folder / "profile.toml").exists():
        return load_profile(folder / "profile.toml")
    # Numbered labels say nothing of their meaning, so a match on them would be an accident.
    if not any(label.startswith("LABEL_") for label in labels):
        for profile in map(load_profile, PROFILES):
            with suppress(InvalidInput):
                profile.reader(labels)
                return profile
    raise InvalidInput(
        f"no profile is known for the labels of {spec.id} ({', '.join(labels)}); "
        f"run `turnstream model select {spec.id} --profile FILE`, "
        "or put a profile.toml in its folder"
    )
