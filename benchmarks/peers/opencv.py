"""The reference: OpenCV's own classes on the two weight files that kedface uses."""

import os
import threading

import cv2
import numpy as np
from numpy.typing import NDArray

SIDE = 640

cv2.setNumThreads(int(os.environ["PEER_LIBRARY_THREADS"]))
_own = threading.local()


def load() -> None:
    """Once in each thread, since neither class may be shared between them."""
    confidence = float(os.environ["PEER_CONFIDENCE"])
    _own.detector = cv2.FaceDetectorYN.create(
        os.environ["PEER_YUNET"], "", (SIDE, SIDE), confidence
    )
    _own.recogniser = cv2.FaceRecognizerSF.create(os.environ["PEER_SFACE"], "")


def embed(data: bytes) -> list[tuple[list[float], NDArray[np.generic]]]:
    image = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR)
    assert image is not None
    if (scale := SIDE / max(image.shape)) < 1:
        image = cv2.resize(image, None, fx=scale, fy=scale)
    detector, recogniser = _own.detector, _own.recogniser
    detector.setInputSize((image.shape[1], image.shape[0]))
    _, faces = detector.detect(image)
    return [
        (face[:4].tolist(), recogniser.feature(recogniser.alignCrop(image, face))[0])
        for face in (() if faces is None else faces)
    ]
