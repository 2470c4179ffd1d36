"""Synthetic clips: one photo as a camera might film it. The head itself never turns."""

import io
from collections.abc import Iterable, Iterator
from itertools import chain

import av
import cv2
import numpy as np
from numpy.random import Generator

from core.arrays import Pixels
from core.detection.detector import Box, Face
from core.detection.proposals import moved
from core.images.decode import Photo
from core.images.geometry import resize, rotation, shift

RATE = 10
"""Frames a second."""
SIDE = 160

_PIXEL_FORMATS = {"gif": "rgb8", "mjpeg": "yuvj420p"}


def filmed(photo: Photo, face: Face, frames: int, rng: Generator) -> Iterator[tuple[Pixels, Box]]:
    """Yields each frame and the face's box. The face moves, and grows from about 24 to 64 px.

    The light drifts between a quarter and all of the photo's. Each frame has its own blur, of up
    to 2 pixels, and its own noise.
    """
    widths = np.geomspace(rng.uniform(20, 28), rng.uniform(52, 76), frames)
    places = SIDE / 2 + np.linspace(rng.uniform(-20, 20, 2), rng.uniform(-20, 20, 2), frames)
    tilts = np.linspace(rng.uniform(-8, 8), rng.uniform(-8, 8), frames)
    lights = np.geomspace(rng.uniform(0.25, 1), rng.uniform(0.25, 1), frames)
    noise = rng.uniform(2, 6)
    for width, place, tilt, light in zip(widths, places, tilts, lights, strict=True):
        scale = width / face.box.width
        matrix = shift(*place) @ rotation(tilt) @ resize(scale) @ shift(*-face.box.centre)
        blurred = cv2.GaussianBlur(photo.warp(matrix, SIDE, SIDE), (0, 0), rng.uniform(0.3, 2))
        grain = cv2.merge([rng.standard_normal((SIDE, SIDE), np.float32)] * 3)
        pixels = np.asarray(
            cv2.addWeighted(blurred, light, grain, noise, 0, dtype=cv2.CV_8U), np.uint8
        )
        yield pixels, moved(face, matrix).box


def encode_video(
    frames: Iterable[Pixels],
    container: str = "mp4",
    codec: str = "libx264",
    rate: int = RATE,
    rotation: int = 0,
    **options: str,
) -> bytes:
    """Encodes RGB frames as a video, which a player turns `rotation` degrees to the left."""
    file, rest = io.BytesIO(), iter(frames)
    first = next(rest)
    with av.open(file, "w", container) as output:
        stream = output.add_stream(codec, rate, options=options)
        assert isinstance(stream, av.VideoStream)
        encoder = stream.codec_context
        encoder.height, encoder.width = first.shape[:2]
        encoder.pix_fmt = _PIXEL_FORMATS.get(codec, "yuv420p")
        encoder.thread_count = 1
        if rotation:
            stream.set_display_rotation(rotation)
        for pixels in chain([first], rest):
            output.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        output.mux(stream.encode(None))
    return file.getvalue()
