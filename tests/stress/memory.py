"""The resident memory of a serving process, as Linux reports it."""

import random
import re
import statistics
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
from PIL import Image

from tests.support.api import ok
from tests.support.orl import enrol_orl
from tests.support.photos import opened, placed, saved

MIX = {"no face": 580, "small": 300, "damaged": 60, "enrolled": 30, "medium": 25, "large": 5}
"""Of every thousand photos."""


def long_run(server, orl, requests=20_000):
    """Mostly identify, with some enrolments that are deleted again, on four connections."""
    api, chance, photos = server.api, random.Random(0), _mixed_photos(orl)
    enrol_orl(api, orl)

    def send(job):
        kind, photo = job
        if kind == "enrolled":
            name = f"visitor {random.random()}"
            ok(api.delete("/v1/subjects/" + ok(api.enroll(photo, name))["subject_id"]))
        else:
            assert api.identify(photo).status_code == (422 if kind == "damaged" else 200)
        return _megabytes(server, "VmRSS")

    kinds = chance.choices(list(MIX), MIX.values(), k=requests)
    with ThreadPoolExecutor(4) as pool:
        samples = list(pool.map(send, [(kind, chance.choice(photos[kind])) for kind in kinds]))
    fifths = [statistics.median(part) for part in np.array_split(samples, 5)]
    seen = " ".join(f"{fifth:.0f}" for fifth in fifths)
    assert fifths[-1] <= 1.03 * max(fifths[1:3]), f"memory still grows: {seen} MB"
    peak = _megabytes(server, "VmHWM")
    return f"{requests} photos; median of each fifth {seen} MB, peak {peak:.0f} MB"


def giant_uploads(server, orl, uploads=30):
    """Photos of 45 to 100 megapixels all at once, with the health check asked meanwhile."""
    api, photos, slowest = server.api, _giant_photos(orl), 0
    ok(api.enroll(orl(1, 1), "Ada"))

    def send(number):
        # A refusal must let go of the pixels as an answer does.
        photo, refused = photos[number % len(photos)], number % 5 == 0
        if refused:
            return api.verify(photo, subject="Ada", face_index=9).json()["code"]
        return api.name_of(photo)

    with ThreadPoolExecutor(uploads) as pool:
        answers = [pool.submit(send, number) for number in range(uploads)]
        while not all(answer.done() for answer in answers):
            slowest = max(slowest, api.get("/readyz").raise_for_status().elapsed.total_seconds())
            time.sleep(0.2)
    outcomes, peak = Counter(answer.result() for answer in answers), _megabytes(server, "VmHWM")
    assert set(outcomes) == {"Ada", "invalid_request"}, outcomes
    assert peak < 2000, f"{peak:.0f} MB"
    sizes = ", ".join(f"{len(photo) / 1e6:.0f}" for photo in photos)
    return (
        f"{uploads} at once (JPEG, progressive JPEG and PNG of {sizes} MB), all answered; "
        f"peak {peak:.0f} MB; slowest /readyz {slowest:.2f} s"
    )


def _megabytes(server, measure):
    """With that of any workers."""
    serving, kilobytes = psutil.Process(server.process.pid), 0
    for process in (serving, *serving.children()):
        with suppress(OSError, TypeError):  # it has just ended
            status = Path(f"/proc/{process.pid}/status").read_text()
            kilobytes += int(re.search(rf"{measure}:\s+(\d+)", status)[1])
    return kilobytes * 1024 / 1e6


def _mixed_photos(orl):
    chance = random.Random(0)

    def faces(count, heights, formats=("JPEG", "JPEG", "PNG", "WEBP")):
        for _ in range(count):
            face, height = opened(orl(chance.randint(1, 40), 2)), chance.randint(*heights)
            yield saved(face.resize((height * 92 // 112, height)), chance.choice(formats))

    def scenes(count, widths):
        for data in faces(count, (widths[0] // 4, widths[0] // 2)):
            width = chance.randint(*widths)
            yield saved(placed((width, width * 3 // 4), [(opened(data), 90, 60)]), "JPEG")

    gradient = Image.linear_gradient("L")
    sizes = [(chance.randint(32, 128), chance.randint(32, 128)) for _ in range(200)]
    return {
        "no face": [saved(gradient.resize(size), "JPEG") for size in sizes],
        "small": list(faces(200, (100, 300))),
        "damaged": [data[: len(data) // 2] for data in faces(20, (200, 600), ["JPEG", "PNG"])],
        "enrolled": [orl(person, 1) for person in range(31, 41)],
        "medium": list(scenes(20, (640, 2000))),
        "large": list(scenes(4, (4000, 5600))),
    }


def _giant_photos(orl):
    """The slower the format, the fewer pixels it may have. A strip of noise makes files large."""
    face = opened(orl(1, 3)).resize((2760, 3360))
    noise = np.random.default_rng(0).integers(0, 256, (3000, 11_550, 3), np.uint8)

    def photo(size, rows, format, **options):
        tiles = [(Image.fromarray(noise[:rows, : size[0]]), 0, 0), (face, 4000, size[1] - 4000)]
        return saved(placed(size, tiles), format, **options)

    return [
        photo((11_550, 8660), 3000, "JPEG", quality=85),
        photo((9000, 6600), 1000, "JPEG", progressive=True),
        photo((7700, 5800), 900, "PNG", compress_level=1),
    ]
