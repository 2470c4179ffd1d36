"""Scenes for tests of video, with ORL's photos as the people in them."""

import numpy as np
from PIL import Image

from core.training.augment.clips import encode_video
from tests.support.photos import opened, saved

SIZE = (400, 160)


def scene(*people, size=SIZE):
    """One frame. Each person is a photo and its left edge; a later one hides an earlier one."""
    canvas = Image.new("RGB", size, (70, 70, 70))
    for photo, left in people:
        canvas.paste(opened(photo), (round(left), 24))
    return np.asarray(canvas)


def walk(photo, frames, start=20, end=120):
    return [scene((photo, left)) for left in np.linspace(start, end, frames)]


def crossing(one, other, frames=16):
    lefts = np.linspace(10, 290, frames)
    return [scene((one, left), (other, 300 - left)) for left in lefts]


def empty(frames):
    return [scene()] * frames


def mp4(frames, container="mp4", **options):
    return encode_video(frames, container, preset="ultrafast", **options)


def webp(frames, milliseconds=100):
    first, *rest = map(Image.fromarray, frames)
    return saved(first, "WEBP", save_all=True, append_images=rest, duration=milliseconds, method=0)
