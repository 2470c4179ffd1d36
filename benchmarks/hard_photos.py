"""How often a person is named in each hard form of a photo, beside the plain photo.

    python -m benchmarks.hard_photos PHOTOS [--people train] [--model classic]

PHOTOS has a folder for each person. The first photo is enrolled and the second is altered.
"""

import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import cv2
import numpy as np
import typer
from numpy.random import Generator
from PIL import Image, ImageDraw

from app.settings import load_settings
from app.weights import runtime_for
from core.data.lfw import is_train_person
from core.data.samples import by_person, read_folder
from core.detection.detector import Face, central_face, dominant_face
from core.errors import ImageError
from core.images.decode import open_photo
from core.model.file import load_model, packaged_model
from core.model.model import Pipeline
from core.pipeline.decision import decide
from core.pipeline.engine import Engine
from core.scoring.thresholds import DEFAULT_FALSE_MATCH_RATE, verify_threshold
from core.training.augment.non_faces import NON_FACES, non_face

GREY = (128, 128, 128)


@dataclass(frozen=True)
class Portrait:
    image: Image.Image
    face: Face

    def scaled(self, face_width: float) -> Image.Image:
        factor = face_width / self.face.box.width
        return self.image.resize([round(side * factor) for side in self.image.size])


Form = Callable[[Portrait, Portrait, Generator], bytes]
"""Makes a file from a person's portrait and, where it needs company, a stranger's."""


def jpeg(image: Image.Image) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=90)
    return buffer.getvalue()


def tilted(least: int, most: int, person: Portrait, _: Portrait, rng: Generator) -> bytes:
    degrees = rng.uniform(least, most) * rng.choice([-1, 1])
    return jpeg(person.image.rotate(degrees, Image.Resampling.BICUBIC, fillcolor=GREY))


def sideways_in_company(person: Portrait, stranger: Portrait, rng: Generator) -> bytes:
    width = rng.uniform(60, 120)
    upright, lying = stranger.scaled(width), person.scaled(width)
    canvas = Image.new("RGB", (upright.width + lying.height, max(upright.height, lying.width)))
    canvas.paste(upright)
    canvas.paste(lying.rotate(rng.choice([90, 270]), expand=True), (upright.width, 0))
    return jpeg(canvas)


def far(near: bool, person: Portrait, stranger: Portrait, rng: Generator) -> bytes:
    frame = Image.new("RGB", (1920, 1080), GREY)
    frame.paste(person.scaled(rng.uniform(24, 40)), rng.integers([1100, 100], [1700, 800]).tolist())
    if near:
        frame.paste(stranger.scaled(220), (200, 200))
    return jpeg(frame)


def far_in_a_still(near: int, person: Portrait, stranger: Portrait, rng: Generator) -> bytes:
    photo = Image.new("RGB", (4000, 3000), GREY)
    photo.paste(stranger.scaled(near), (0, 0))
    photo.paste(
        person.scaled(rng.uniform(50, 100)), rng.integers([3000, 100], [3600, 2600]).tolist()
    )
    return jpeg(photo)


def id_card(lines: bool, ghost: bool, person: Portrait, _: Portrait, rng: Generator) -> bytes:
    """A grey portrait on a card, with wavy lines over all of it and a faint, smaller copy."""
    box, card = person.face.box, Image.new("RGB", (1012, 638), (215, 228, 236))
    reach = np.array([0.85, 1.1]) * box.width
    head = person.image.crop((*(box.centre - reach), *(box.centre + reach))).convert("L")
    size = np.array([200, 258]) * rng.uniform(0.9, 1.5)
    card.paste(head.resize(size.astype(int).tolist()), (40, 150))
    if ghost:
        small = head.resize((size * rng.uniform(0.5, 0.9)).astype(int).tolist())
        card.paste(small, (700, 250), Image.new("L", small.size, int(rng.integers(60, 130))))
    if lines:
        pen, x = ImageDraw.Draw(card), np.arange(card.width)
        wave = rng.uniform(2, 8) * np.sin(x / rng.uniform(12, 30)) + x * rng.uniform(-0.3, 0.3)
        shade = int(rng.integers(110, 190))
        for y in range(-400, card.height + 400, rng.integers(7, 14)):
            pen.line(np.column_stack([x, y + wave]).ravel().tolist(), (shade, shade + 15, 200))
    return jpeg(card)


def twelve_bit(person: Portrait, _: Portrait, __: Generator) -> bytes:
    values = np.asarray(person.image, np.uint16)[..., ::-1] * 16
    return cv2.imencode(".png", values)[1].tobytes()


FORMS: dict[str, Form] = {
    "plain": lambda person, *_: jpeg(person.image),
    "no end marker": lambda person, *_: jpeg(person.image)[:-2],
    "12 bits in a 16-bit PNG": twelve_bit,
    "tilted 30 to 60 degrees": partial(tilted, 30, 60),
    "tilted 120 to 150 degrees": partial(tilted, 120, 150),
    "sideways beside an upright face": sideways_in_company,
    "24 to 40 px in 1080p, alone": partial(far, False),
    "24 to 40 px in 1080p, beside 220 px": partial(far, True),
    "50 to 100 px in 12 megapixels, beside 460 px": partial(far_in_a_still, 460),
    "50 to 100 px in 12 megapixels, beside 760 px": partial(far_in_a_still, 760),
    "ID card, bare": partial(id_card, False, False),
    "ID card with lines": partial(id_card, True, False),
    "ID card with a faint copy": partial(id_card, False, True),
    "ID card with both": partial(id_card, True, True),
}


def measure(engine: Engine, pairs: list[tuple[Path, Path]]) -> Iterator[tuple[str, int]]:
    """For each form, in how many photos the person is named. For non-faces, how many enrol."""
    threshold = verify_threshold(DEFAULT_FALSE_MATCH_RATE)
    portraits = [_portrait(engine, second) for _, second in pairs]
    templates = []
    for first, _ in pairs:
        photo = open_photo(first.read_bytes())
        templates.append(engine.enrol(photo, _portrait(engine, first).face).template)

    def named(number: int, data: bytes, one_face: bool) -> bool:
        try:
            photo = open_photo(data)
            faces = engine.detect(photo)
        except ImageError:
            return False
        if one_face:  # as in verification, which refuses a photo in which no face dominates
            faces = [face for face in faces if face is dominant_face(faces)]
        probes = engine.describe(photo, faces)
        claims = (engine.matcher.identify(p.template, [templates[number]], [0], 1) for p in probes)
        return any(decide(*one, threshold).match for one in zip(probes, claims, strict=True))

    for name, form in FORMS.items():
        files = (
            form(person, portraits[number - 1], np.random.default_rng(number))
            for number, person in enumerate(portraits)
        )
        yield name, sum(named(*file, name.startswith("ID")) for file in enumerate(files))
    rng = np.random.default_rng(0)
    for kind in NON_FACES:
        things = (non_face(np.asarray(p.image), p.face.landmarks, kind, rng) for p in portraits)
        yield f"no face: {kind}", sum(_enrols(engine, Image.fromarray(thing)) for thing in things)


def _enrols(engine: Engine, image: Image.Image) -> bool:
    photo = open_photo(jpeg(image))
    face = dominant_face(engine.detect(photo))
    return face is not None and engine.describe(photo, [face])[0].quality.problem is None


def _portrait(engine: Engine, path: Path) -> Portrait:
    photo = open_photo(path.read_bytes())
    face = central_face(engine.detect(photo), photo)
    if face is None:
        raise typer.BadParameter(f"No face was found in {path}.")
    return Portrait(Image.fromarray(photo.pixels()), face)


def _is_for_tuning(person: str) -> bool:
    """The odd ones of numbered people, and the training half of named ones."""
    return int(person) % 2 == 1 if person.isdigit() else is_train_person(person)


def main(
    photos: Annotated[Path, typer.Argument(help="A folder for each person, with two photos.")],
    people: Annotated[Literal["test", "train"], typer.Option(help="Tune on train.")] = "test",
    model: Annotated[Pipeline, typer.Option(help="The name of a packaged model.")] = "neural",
    limit: Annotated[int, typer.Option(min=2, help="The most people to use.")] = 100,
) -> None:
    """Print a Markdown table of how often each form is named."""
    pairs = [
        (samples[0].path, samples[1].path)
        for person, samples in by_person(read_folder(photos)).items()
        if len(samples) > 1 and _is_for_tuning(person) == (people == "train")
    ][:limit]
    engine = Engine.open(load_model(packaged_model(model)), runtime_for(load_settings()))
    print(f"| Form | Named or enrolled, of {len(pairs)} |\n| --- | --- |")
    for name, count in measure(engine, pairs):
        print(f"| {name} | {count} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
