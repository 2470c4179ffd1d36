"""The detectors that a model may name."""

from core.detection import landmarks
from core.detection.detector import Detector
from core.detection.search import NetworkSearch
from core.detection.viola_jones import ViolaJones
from core.detection.yunet import YuNet
from core.networks.parts import Entry, Registry
from core.networks.weights import OWN_DETECTOR, YUNET, PackagedFile

DETECTORS: Registry[Detector] = Registry(
    "detector",
    {
        "yunet": Entry(lambda runtime, _: NetworkSearch(YuNet.open(runtime)), YUNET),
        "own": Entry(lambda runtime, _: NetworkSearch(YuNet.student(runtime)), OWN_DETECTOR),
        "viola-jones": Entry(lambda *_: ViolaJones.open(), PackagedFile(landmarks.PACKAGED)),
    },
)
