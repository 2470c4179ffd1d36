"""The two network files: from a folder or from their makers' hub, always checked by hash."""

import hashlib
import os
import threading
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path

from core.errors import WeightsError


@dataclass(frozen=True)
class WeightsFile:
    repository: str
    name: str
    sha256: str

    def is_at(self, path: Path) -> bool:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest() == self.sha256


YUNET = WeightsFile(
    "opencv/face_detection_yunet",
    "face_detection_yunet_2023mar_int8bq.onnx",
    "49f000ec501fef24739071fc7e68267d32209045b6822c0c72dce1da25726f10",
)
SFACE = WeightsFile(
    "opencv/face_recognition_sface",
    "face_recognition_sface_2021dec_int8bq.onnx",
    "fb143eea07838aa532d1c95df5f69899974ea0140e1fba05e94204be13ed74ee",
)

HOW_TO_GET = "Put these two files in a folder and set KEDFACE_WEIGHTS_DIR to it:" + "".join(
    f"\n  {file.name} from https://huggingface.co/{file.repository}" for file in (YUNET, SFACE)
)


def locate(file: WeightsFile, folder: Path | None, hub_timeout: float) -> Path:
    """The path of a sound copy: in `folder` if given, else in the hub's cache, downloaded once."""
    path = folder / file.name if folder else _from_hub(file, hub_timeout)
    try:
        if file.is_at(path):
            return path
    except OSError as error:
        raise WeightsError(f"Cannot read {path}: {error.strerror}. {HOW_TO_GET}") from error
    raise WeightsError(f"{path} is damaged: its SHA-256 is not the published one. {HOW_TO_GET}")


def _from_hub(file: WeightsFile, timeout: float) -> Path:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    import huggingface_hub as hub

    cached = hub.try_to_load_from_cache(file.repository, file.name)
    if isinstance(cached, str) and file.is_at(Path(cached)):
        return Path(cached)

    # The hub's client retries for minutes where a network drops packets, so first see whether it
    # answers at all, in a thread that can be left behind.
    answer: Future[object] = Future()

    def ask() -> None:
        try:
            url = hub.hf_hub_url(file.repository, file.name)
            answer.set_result(hub.get_hf_file_metadata(url, token=False, timeout=timeout))
        except Exception as error:
            answer.set_exception(error)

    threading.Thread(target=ask, daemon=True).start()
    try:
        answer.result(timeout)
        damaged = isinstance(cached, str)
        return Path(
            hub.hf_hub_download(file.repository, file.name, token=False, force_download=damaged)
        )
    except Exception as error:  # the client's errors share no base class
        raise WeightsError(
            f"Cannot download {file.name} from the hub ({type(error).__name__}). {HOW_TO_GET}"
        ) from error
