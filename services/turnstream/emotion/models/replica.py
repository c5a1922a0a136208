"""One replica's models: following the plan, falling back, and saying what it has."""

import logging
import threading
import time
from dataclasses import dataclass
from functools import lru_cache

from turnstream.contract.errors import Conflict, TurnstreamError, Unavailable
from turnstream.contract.models import BUILTIN, Holding, ModelPlan, ModelReport, ProfileData
from turnstream.emotion.models.disk import LoadedModel, ModelDisk, Stamp
from turnstream.emotion.models.plan import MAX_ADDED_MODELS, listed, profile_of
from turnstream.emotion.models.presets import PREFERRED, spec_of, spec_typed
from turnstream.settings import Settings

logger = logging.getLogger(__name__)

_LONGEST_PAUSE = 60.0

_Version = tuple[str, Stamp, ProfileData | None]
"""Everything that a load depends on: while this is the same, so is the outcome."""


@dataclass
class _Job:
    """The fetching and deleting of one model, which happen in a thread of its own."""

    obeyed: float = 0.0
    running: bool = False
    percent: float | None = None
    error: str | None = None
    pause: float = 1.0
    retry_at: float = 0.0


class ReplicaModels:
    """Safe to share between threads, which wait for one another while a model loads."""

    def __init__(self, settings: Settings) -> None:
        self.plan = self._followed = ModelPlan()
        self._disk = ModelDisk(settings.model_dir)
        self._configured = settings.emotion_model and spec_typed(settings.emotion_model).id
        self._lock = threading.RLock()
        self._jobs: dict[str, _Job] = {}
        self._loaded: tuple[_Version, LoadedModel] | None = None
        self._failures: dict[str, tuple[_Version, TurnstreamError]] = {}
        # Every survey asks, and the answer changes only with a model's files.
        self._lack_of_profile = lru_cache(2 * MAX_ADDED_MODELS)(
            lambda model, _stamp: self._disk.lack_of_profile(spec_of(model))
        )
        self._replaced: str | None = None
        self._signals: LoadedModel | None = None

    def model(self) -> LoadedModel:
        """The model that `plan` wants, or else `builtin`. With neither, an outage."""
        with self._lock:
            self._follow(self.plan)
            return self._with_signals(self._load_or_fall_back(self._wanted()))

    def survey(self) -> tuple[ModelReport, str | None]:
        """Follow `plan`, and say what is here now, and why there is no model if there is none."""
        with self._lock:
            try:
                self.model()
            except Unavailable as outage:
                return self._report(), outage.message
            return self._report(), None

    def _load_or_fall_back(self, wanted: str) -> LoadedModel:
        try:
            model = self._load(wanted)
            self._replaced = None
        except Unavailable as error:
            if wanted == BUILTIN:
                self._loaded = self._replaced = None
                raise
            if self._replaced != wanted:
                logger.warning("%s; falling back to %s", error, BUILTIN)
                self._replaced, self._loaded = wanted, self._loaded_builtin()
            model = self._load(BUILTIN)
        return model

    def _with_signals(self, model: LoadedModel) -> LoadedModel:
        """`builtin` tells the signals for a model that has none, if it can be had at all."""
        if model.classifier.signals:
            self._signals = model if model.id == BUILTIN else None
            return model
        if self._signals is None:
            try:
                self._signals = self._read(BUILTIN, None)
            except Unavailable:
                if not (self._jobs[BUILTIN].error or self._failure(self._version(BUILTIN))):
                    raise  # Its first fetch has not ended, and turns had better wait for it.
                return model
        return model.with_signals(self._signals)

    def _report(self) -> ModelReport:
        models = {*listed(self._followed), *self._jobs, *self._disk.added(), self._wanted()}
        holdings = {model: self._holding(model) for model in models}
        return ModelReport(
            active=self._loaded[1].id if self._loaded else None,
            wanted=self._wanted(),
            falling_back=self._replaced is not None,
            holdings={model: each for model, each in holdings.items() if each != Holding()},
            configured=self._configured or None,
        )

    def _wanted(self) -> str:
        chosen = self._followed.selected or self._configured
        if chosen and self._is_deleted(chosen) and not self._stamp(chosen).size_bytes:
            chosen = None
        return chosen or (PREFERRED if self._stamp(PREFERRED).size_bytes else BUILTIN)

    def _is_deleted(self, model: str) -> bool:
        order = self._followed.orders.get(model)
        return order is not None and not order.wanted

    def _loaded_builtin(self) -> tuple[_Version, LoadedModel] | None:
        return self._loaded if self._loaded and self._loaded[1].id == BUILTIN else None

    def _stamp(self, model: str) -> Stamp:
        """A deleted model is gone at once, even from a disk that cannot be written."""
        stamp, order = self._disk.stamp(spec_of(model)), self._followed.orders.get(model)
        return Stamp() if order and not order.wanted and stamp.modified < order.at else stamp

    def _version(self, model: str) -> _Version:
        return model, self._stamp(model), profile_of(self._followed, model)

    def _failure(self, version: _Version) -> TurnstreamError | None:
        failed, error = self._failures.get(version[0], (None, None))
        return error if failed == version else None

    def _load(self, model: str) -> LoadedModel:
        # Once loaded, builtin outlives its files, since there is nothing to fall back to.
        profile = profile_of(self._followed, model)
        identity = (model, Stamp(), profile) if model == BUILTIN else self._version(model)
        if self._loaded and self._loaded[0] == identity:
            return self._loaded[1]
        self._loaded = identity, self._read(model, profile)
        logger.info("scoring with %s", model)
        return self._loaded[1]

    def _read(self, model: str, profile: ProfileData | None) -> LoadedModel:
        _, stamp, _ = version = self._version(model)
        cause = self._failure(version) if stamp.size_bytes else self._absence(model)
        if cause is None:
            try:
                return self._disk.load(spec_of(model), profile)
            except TurnstreamError as error:
                cause = error
                self._failures[model] = version, error
        if model == BUILTIN or not stamp.size_bytes:
            self._fetch_when_due(model)
        raise Unavailable(str(cause), code="model_unavailable")

    def _absence(self, model: str) -> str:
        job = self._jobs.get(model, _Job())
        if job.percent:
            return f"{model} is being downloaded ({job.percent:.0f}%)"
        return job.error or f"{model} is not on this machine"

    def _holding(self, model: str) -> Holding:
        # The job is read first: one that has ended has already put its files in place.
        job = self._jobs.get(model, _Job())
        obeyed, percent, error = job.obeyed, job.percent, job.error
        _, stamp, profile = version = self._version(model)
        failure, spec = self._failure(version), spec_of(model)
        unmapped = self._lack_of_profile(model, stamp) if stamp.size_bytes and not profile else None
        # A profile that does not fit is invalid input; files that do not load are unavailable.
        damaged = isinstance(failure, Unavailable) and not (spec.is_folder or spec.needs_export)
        cause = failure.message if failure else unmapped
        return Holding(
            stamp.size_bytes, percent, error or cause, bool(cause), obeyed, damaged, bool(unmapped)
        )

    def _follow(self, plan: ModelPlan) -> None:
        first, self._followed = not self._jobs, plan
        self._jobs.setdefault(BUILTIN, _Job())
        for model, order in plan.orders.items():
            job = self._jobs.setdefault(model, _Job())
            if job.running or job.obeyed == order.at:
                continue
            # At a start, files newer than an order show that it was obeyed, or overruled by hand.
            if not first or self._disk.stamp(spec_of(model)).modified < order.at:
                job.error = None
                self._start(model, job, wanted=order.wanted)
            job.obeyed = order.at

    def _fetch_when_due(self, model: str) -> None:
        job = self._jobs.setdefault(model, _Job())
        if not job.running and time.monotonic() >= job.retry_at:
            self._start(model, job, wanted=True)

    def _start(self, model: str, job: _Job, *, wanted: bool) -> None:
        job.running, job.percent = True, 0.0 if wanted else None
        # A daemon, so that stopping the worker never waits for a download.
        threading.Thread(target=self._run, args=(model, job, wanted), daemon=True).start()

    def _run(self, model: str, job: _Job, wanted: bool) -> None:
        def progress(share: float) -> None:
            if self._is_deleted(model):
                raise Conflict("it was deleted meanwhile")
            job.percent = round(share * 100, 1)

        try:
            if wanted:
                self._disk.download(spec_of(model), progress)
            else:
                self._disk.delete(spec_of(model))
            self._failures.pop(model, None)
            job.error, job.pause = None, 1.0
        except TurnstreamError as error:
            # A model that is being replaced by builtin has had its one warning.
            if error.message != job.error and model != self._replaced:
                logger.warning("%s", error)
            job.error, job.pause = error.message, min(job.pause * 2, _LONGEST_PAUSE)
        finally:
            job.retry_at = time.monotonic() + job.pause
            job.percent, job.running = None, False
