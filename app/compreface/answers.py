"""Faces in CompreFace's shape."""

import time
from dataclasses import dataclass, field
from typing import Any

from app.compreface.requests import Options
from app.compreface.scales import probability
from app.service.face_description import FaceDescription

Json = dict[str, Any]


@dataclass(frozen=True)
class Answers:
    """Writes the parts of one call's answer, with the plugins and the status that it asked for."""

    options: Options
    began: float = field(default_factory=time.perf_counter)

    def face(self, described: object) -> Json:
        details = FaceDescription.model_validate(described).model_dump()
        box, plugins = details["box"], self.options.plugins
        face: Json = {
            "box": {
                "probability": probability(details["confidence"]),
                "x_min": round(box["x"]),
                "y_min": round(box["y"]),
                "x_max": round(box["x"] + box["width"]),
                "y_max": round(box["y"] + box["height"]),
            }
        }
        if "landmarks" in plugins:
            points = details["landmarks"].values()
            face["landmarks"] = [[round(point["x"]), round(point["y"])] for point in points]
        if "mask" in plugins:
            face["mask"] = _mask(**details["occlusion"])
        if "pose" in plugins:
            face["pose"] = {angle: details["quality"][angle] for angle in ("roll", "yaw")}
        if self.options.status:
            face["execution_time"] = {"total": round((time.perf_counter() - self.began) * 1000, 1)}
        return face

    def versions(self, model: str) -> Json:
        versions = dict.fromkeys(("detector", "calculator"), f"kedface.{model}")
        return {"plugins_versions": versions} if self.options.status else {}


def _mask(kind: str, strength: float) -> Json:
    value = "with_mask" if kind == "mask" else "without_mask"
    return {"probability": round(1 - strength, 3) if kind == "none" else strength, "value": value}
