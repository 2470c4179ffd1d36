"""The CPU time of the costliest photos, as a multiple of a 12-megapixel JPEG's.

    python -m benchmarks.costly_photos PORTRAIT

PORTRAIT is a square photo of one head and shoulders. Each file is decoded and searched, and its
faces are described.
"""

import time
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import typer
from PIL import Image
from threadpoolctl import threadpool_limits

from app.settings import load_settings
from app.weights import runtime_for
from benchmarks.costly_files import REFUSED, empty_blocks, inserted, jpeg_scans, saved, small
from core.detection.proposals import MAX_FACES
from core.errors import ImageError
from core.images.decode import open_photo
from core.model.file import load_model, packaged_model
from core.pipeline.engine import Engine

SIZE = 28_000_000
"""The bytes in a padded file: nearly the default limit on an upload."""


def scene(portrait: Image.Image, megapixels: float, noise: int = 12) -> Image.Image:
    """The portrait enlarged to 4:3, with a sensor's noise so that its file has a usual size."""
    height = int((megapixels * 750_000) ** 0.5)
    pixels = cv2.resize(np.asarray(portrait), (height * 4 // 3, height))
    grain = np.random.default_rng(0).integers(0, noise, (64, *pixels.shape[1:]), np.uint8)
    return Image.fromarray(cv2.add(pixels, np.resize(grain, pixels.shape)))


def crowd(portrait: Image.Image, count: int, side: int) -> bytes:
    columns, tile = int((count * 4 / 3) ** 0.5) + 1, portrait.resize((side, side))
    canvas = Image.new("RGB", (columns * side, -(-count // columns) * side))
    for number in range(count):
        canvas.paste(tile, (number % columns * side, number // columns * side))
    return saved(canvas, "JPEG")


def files(portrait: Image.Image) -> Iterator[tuple[str, bytes]]:
    """Those just inside the limits, then those past them."""
    yield "JPEG, 119 megapixels", saved(scene(portrait, 119), "JPEG", quality=88)
    large = scene(portrait, 48, noise=6)
    yield "JPEG, 48 megapixels, progressive", saved(large, "JPEG", quality=92, progressive=True)
    yield "JPEG, 15 megapixels in 100 scans", jpeg_scans(3900, 90)
    yield "JPEG, endless filler bytes", inserted(small("JPEG"), -2, b"\xff", SIZE)
    yield "PNG, 48 megapixels", saved(scene(portrait, 48, 1), "PNG", compress_level=1)
    yield "PNG, empty deflate blocks", empty_blocks(SIZE)
    yield "WebP, 12 megapixels", saved(scene(portrait, 12, 60), "WEBP", quality=97, method=0)
    phone = {"tile_size": 512, "enc_params": {"preset": "ultrafast"}}
    for noise, quality in ((12, 50), (12, 62), (40, 66)):
        image = scene(portrait, 50, noise)
        yield "HEIC, 50 megapixels in tiles", saved(image, "HEIF", quality=quality, **phone)
    yield "200 faces", crowd(portrait, 200, 240)
    yield f"{MAX_FACES} faces in 60 megapixels", crowd(portrait, MAX_FACES, 510)
    yield "3,000 faces", crowd(portrait, 3000, 64)
    for name, make in REFUSED.items():
        yield name, make(SIZE)


def cost(engine: Engine, data: bytes) -> tuple[float, str]:
    start = time.process_time()
    try:
        photo = open_photo(data)
        outcome = f"{len(engine.describe(photo, engine.detect(photo)))} found"
    except ImageError as error:
        outcome = type(error).__name__
    return time.process_time() - start, outcome


def main(portrait: Path) -> None:
    """Print a Markdown table of what each file costs."""
    cv2.setNumThreads(1)
    engine = Engine.open(load_model(packaged_model("neural")), runtime_for(load_settings()))
    image = Image.open(portrait).convert("RGB")
    plain = saved(scene(image, 12), "JPEG", quality=95)
    with threadpool_limits(1):
        unit = float(np.median([cost(engine, plain)[0] for _ in range(5)]))
        print(f"12 megapixels, {len(plain) / 1e6:.1f} MB: {unit * 1000:.0f} ms\n")
        print("| File | MB | Outcome | Cost |\n| --- | --- | --- | --- |")
        for name, data in files(image):
            seconds, outcome = cost(engine, data)
            print(
                f"| {name} | {len(data) / 1e6:.1f} | {outcome} | {seconds / unit:.1f} |", flush=True
            )


if __name__ == "__main__":
    typer.run(main)
