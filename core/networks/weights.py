"""The files that hold networks' weights. Each is known by its hash."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@dataclass(frozen=True)
class WeightsFile:
    """A file that is not in the package."""

    name: str
    sha256: str
    repository: str | None = None
    """Where its makers publish it on Hugging Face."""
    last_seen: Path | None = None
    """Where a user's own file was when a model was trained with it."""


@dataclass(frozen=True)
class PackagedFile:
    """A file in the package. Stored models name it by hash, so a released one never changes."""

    path: Path

    @cached_property
    def sha256(self) -> str:
        return sha256_of(self.path)


OWN_DETECTOR = PackagedFile(Path(__file__).with_name("own") / "detector.onnx")
OWN_EMBEDDER = PackagedFile(Path(__file__).with_name("own") / "embedder.onnx")

YUNET = WeightsFile(
    "face_detection_yunet_2023mar_int8bq.onnx",
    "49f000ec501fef24739071fc7e68267d32209045b6822c0c72dce1da25726f10",
    "opencv/face_detection_yunet",
)
SFACE = WeightsFile(
    "face_recognition_sface_2021dec_int8bq.onnx",
    "fb143eea07838aa532d1c95df5f69899974ea0140e1fba05e94204be13ed74ee",
    "opencv/face_recognition_sface",
)
