"""The two ways of finding faces. A model names the one that it was trained with."""

from typing import Literal

from core.detection.detector import Detector
from core.networks.runtime import Runtime

Pipeline = Literal["neural", "classic"]


def open_detector(pipeline: Pipeline, runtime: Runtime) -> Detector:
    if pipeline == "classic":
        from core.detection.viola_jones import ViolaJones

        return ViolaJones.open()
    from core.detection.search import NetworkSearch
    from core.detection.yunet import YuNet

    return NetworkSearch(YuNet.open(runtime))
