"""The two ways of finding faces. A model names the one that it was trained with."""

from typing import Literal

from core.vision.faces import Detector
from core.vision.runtime import Runtime

Pipeline = Literal["neural", "classic"]


def open_detector(pipeline: Pipeline, runtime: Runtime) -> Detector:
    if pipeline == "classic":
        from core.vision.viola_jones import ViolaJones

        return ViolaJones.open()
    from core.vision.search import YuNetSearch
    from core.vision.yunet import YuNet

    return YuNetSearch(YuNet.open(runtime))
