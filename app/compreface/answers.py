"""Faces in CompreFace's shape."""

import time
from dataclasses import dataclass, field
from typing import Any

from app.compreface.requests import Options
from app.compreface.scales import probability
from app.service.photos.face_description import Box, FaceDescription, Occlusion

Json = dict[str, Any]
Size = tuple[int, int]

MARGINS = {"left": 0.213, "right": 0.223, "top": 0.105, "bottom": 0.099}
"""What CompreFace adds to a detector's box, as shares of its width and height.

Clients are tuned to such boxes: Double Take drops a match whose box is under 10,000 square pixels.
"""


@dataclass(frozen=True)
class Answers:
    """Builds the parts of one call's answer, with the plugins and timings that it asked for."""

    options: Options
    began: float = field(default_factory=time.perf_counter)

    def reports(self, found: FaceDescription) -> bool:
        """Whether the face reaches the call's `det_prob_threshold`, and so is in the answer."""
        return probability(found) >= self.options.det_prob_threshold

    def face(self, found: FaceDescription, photo_size: Size) -> Json:
        plugins = self.options.plugins
        box = {"probability": probability(found), **_padded(found.box, photo_size)}
        face: Json = {"box": box}
        if "landmarks" in plugins:
            face["landmarks"] = [[round(point.x), round(point.y)] for _, point in found.landmarks]
        if "mask" in plugins:
            face["mask"] = _mask(found.occlusion)
        if "pose" in plugins:
            face["pose"] = {"roll": found.quality.roll, "yaw": found.quality.yaw}
        if self.options.status:
            face["execution_time"] = {"total": round((time.perf_counter() - self.began) * 1000, 1)}
        return face

    def versions(self, model: str) -> Json:
        versions = dict.fromkeys(("detector", "calculator"), f"kedface.{model}")
        return {"plugins_versions": versions} if self.options.status else {}


def _padded(box: Box, photo_size: Size) -> dict[str, int]:
    width, height = photo_size
    return {
        "x_min": max(round(box.x - MARGINS["left"] * box.width), 0),
        "y_min": max(round(box.y - MARGINS["top"] * box.height), 0),
        "x_max": min(round(box.x + (1 + MARGINS["right"]) * box.width), width),
        "y_max": min(round(box.y + (1 + MARGINS["bottom"]) * box.height), height),
    }


def _mask(occlusion: Occlusion) -> Json:
    kind, strength = occlusion.kind, occlusion.strength
    value = "with_mask" if kind == "mask" else "without_mask"
    return {"probability": round(1 - strength, 3) if kind == "none" else strength, "value": value}
