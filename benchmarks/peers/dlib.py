"""The `face_recognition` package at its defaults: dlib's HOG detector and its ResNet."""

import io

import face_recognition
import numpy as np
from numpy.typing import NDArray
from PIL import Image

SIDE = 640


def load() -> None:
    """The import has loaded the models."""


def embed(data: bytes) -> list[tuple[list[float], NDArray[np.generic]]]:
    image = Image.open(io.BytesIO(data))
    image.thumbnail((SIDE, SIDE))
    pixels = np.array(image.convert("RGB"))
    places = face_recognition.face_locations(pixels)
    boxes = [[left, top, right - left, bottom - top] for top, right, bottom, left in places]
    embeddings = np.float32(face_recognition.face_encodings(pixels, places))
    return list(zip(boxes, np.reshape(embeddings, (-1, 128)), strict=True))
