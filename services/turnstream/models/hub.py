"""Fetching files from a model hub: Hugging Face, or the mirror that `HF_ENDPOINT` names."""

import logging
import os
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from turnstream.contract.errors import Unavailable
from turnstream.models.folders import ensure_folder, remove_folder

logger = logging.getLogger(__name__)

BASE_REPOSITORY = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
BASE_REVISION = "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
_BASE_FOLDER = f"base-{BASE_REVISION[:8]}"
_BASE_FILES = ("config.json", "tokenizer.json", "sentencepiece.bpe.model", "model.safetensors")
_BUSY = (429, 502, 503, 504)
_UNKNOWN = (400, 401, 403, 404, 410)
_PAUSES = (1, 2, 4, 8, 16)
_LONGEST_PAUSE = 300

T = TypeVar("T")
Progress = Callable[[float], None]
"""Told the share of the bytes that has arrived, from 0 to 1."""


def base_model(model_dir: Path, progress: Progress | None = None) -> Path:
    """The full-precision weights that the encoder and the built-in classifier are made from."""
    return ensure_folder(
        model_dir / _BASE_FOLDER,
        lambda staging: download(
            BASE_REPOSITORY, _BASE_FILES, staging, revision=BASE_REVISION, progress=progress
        ),
    )


def remove_base_model(model_dir: Path) -> None:
    remove_folder(model_dir / _BASE_FOLDER)


def list_files(repository: str) -> list[str]:
    from huggingface_hub import model_info

    with _hub_errors(repository):
        found = _patiently(partial(model_info, repository, timeout=30))
        return [file.rfilename for file in found.siblings or []]


def download(
    repository: str,
    names: Sequence[str],
    folder: Path,
    *,
    revision: str | None = None,
    progress: Progress | None = None,
) -> None:
    """Put the named files, all from one commit, in `folder`. A terminal gets progress bars."""
    from huggingface_hub import constants, get_hf_file_metadata, hf_hub_download, hf_hub_url
    from huggingface_hub.utils.tqdm import tqdm

    if os.environ.get("HF_ENDPOINT"):
        # Xet fetches large files from Hugging Face's own servers, whatever the endpoint is.
        constants.HF_HUB_DISABLE_XET = True
    total = arrived = 0

    class Bar(tqdm):
        def update(self, n: Any = 1) -> Any:
            nonlocal arrived
            arrived += n
            if progress and total:
                progress(min(arrived / total, 1.0))
            return super().update(n)

    with _hub_errors(repository):
        # Asking for the sizes also fails at once without a network, where a download would retry.
        for name in names:
            url = hf_hub_url(repository, name, revision=revision)
            found = _patiently(partial(get_hf_file_metadata, url))
            revision = revision or found.commit_hash
            total += found.size or 0
        logger.info("downloading %s (%d MB)", repository, total // 10**6)
        for name in names:
            hf_hub_download(repository, name, revision=revision, local_dir=folder, tqdm_class=Bar)
    shutil.rmtree(folder / ".cache", ignore_errors=True)


def _patiently(ask: Callable[[], T]) -> T:
    """Waits out a busy hub. The library's own retries would also wait out a missing network."""
    from huggingface_hub.errors import HfHubHTTPError

    for pause in _PAUSES:
        try:
            return ask()
        except HfHubHTTPError as error:
            if error.response.status_code not in _BUSY:
                raise
            asked = error.response.headers.get("Retry-After", "")
            seconds = min(int(asked), _LONGEST_PAUSE) if asked.isdecimal() else pause
            logger.info("the model hub is busy; trying again in %d s", seconds)
            time.sleep(seconds)
    return ask()


@contextmanager
def _hub_errors(repository: str) -> Iterator[None]:
    from huggingface_hub import constants, errors

    try:
        yield
    except Exception as error:
        if isinstance(error, OSError) and error.errno and not isinstance(error, ConnectionError):
            raise  # The disk's fault, not the hub's.
        if isinstance(error, errors.HfHubHTTPError):
            status = error.response.status_code
            cause, advice = f"it answered {status}", "try again later"
            if status in _UNKNOWN:
                advice = "check the name, set HF_TOKEN if it is private"
            elif status == 429:
                advice += ", set HF_TOKEN for a higher rate limit"
        else:
            cause = str(error).partition("\n")[0].rstrip(".") or type(error).__name__
            advice = "check the network, copy model_dir from another machine"
        raise Unavailable(
            f"cannot download {repository} from {constants.ENDPOINT} ({cause}); "
            f"{advice}, or set HF_ENDPOINT to a mirror",
            code="model_unavailable",
        ) from None
