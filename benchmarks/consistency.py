"""`python -m benchmarks.consistency LFW`: how well enrolment and the review keep a gallery right.

It uses only people whom no packaged model was fitted on, and calls the service's own checks.
"""

import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from threadpoolctl import threadpool_limits
from typer import Argument, Option

from app.cli.progress import progress_bars
from app.gallery.queries import faces, subjects, templates
from app.gallery.records import DEFAULT_COLLECTION, Role
from app.machine import usable_cores
from app.service.access.callers import OPERATOR
from app.service.context import Service
from app.service.models.choosing import settled_model
from app.service.people import review
from app.service.people.enrolment_plan import fits
from app.service.runtime.opening import open_service
from app.service.search import Gallery, open_gallery
from app.settings import Settings, load_settings
from benchmarks import galleries
from core.data.cache import Arrays, Cache
from core.data.lfw import is_train_person
from core.data.reader import Reader, labelled_face
from core.data.samples import Sample, by_person, read_folder
from core.evaluation.alterations import altered_file
from core.pipeline.engine import Engine

PHOTOS_EACH = 3
CLAIMS_PER_STRANGER = 10

People = dict[str, list[bytes]]
"""Each name's templates, in the order of enrolment."""


@dataclass(frozen=True)
class Faces:
    enrolled: People
    masked: People
    """The second photo of as many enrolled people as there are strangers, under a drawn mask."""
    strangers: list[bytes]
    masked_strangers: list[bytes]


def read_faces(engine: Engine, reader: Reader, lfw: Path, people: int, strangers: int) -> Faces:
    """People with several photos come first. Photos that enrolment would refuse are left out."""
    everyone = [p for name, p in by_person(read_folder(lfw)).items() if not is_train_person(name)]
    shuffled = [everyone[index] for index in np.random.default_rng(0).permutation(len(everyone))]
    shuffled.sort(key=lambda photos: len(photos) < 2)
    known = [sample for photos in shuffled[:people] for sample in photos[:PHOTOS_EACH]]
    second = [photos[1] for photos in shuffled[:people] if len(photos) > 1][:strangers]
    unknown = [photos[0] for photos in shuffled[people : people + strangers]]

    def read(samples: Sequence[Sample], mask: bool) -> People:
        def template(_: Sample, data: bytes) -> Arrays:
            found = labelled_face(engine.detector, data)
            if found and mask:
                data = altered_file(data, found[1].landmarks, "mask")
                found = labelled_face(engine.detector, data)
            if found is None or (enrolment := engine.enrol(*found)).probe.quality.problem:
                return {}
            return {"template": np.frombuffer(enrolment.template, np.uint8)}

        made: People = {}
        recipe = f"enrolment {engine.model.id} {mask}"
        for sample, arrays in reader.cached(samples, "Enrolling", lambda _: recipe, template):
            made.setdefault(sample.person, []).append(arrays["template"].tobytes())
        return made

    clear, masked = ([one for (one,) in read(unknown, mask).values()] for mask in (False, True))
    return Faces(read(known, mask=False), read(second, mask=True), clear, masked)


@contextmanager
def service_with(people: People, work: Path, model: str) -> Iterator[tuple[Service, Gallery]]:
    with tempfile.TemporaryDirectory(dir=work) as folder:
        chosen = {"data_dir": folder, "model": model, "weights_dir": load_settings().weights_dir}
        (Path(folder) / "cache").symlink_to(work / "graphs")
        with (
            closing(open_service(Settings.model_validate(chosen))) as service,
            settled_model(service),
        ):
            gallery = _gallery(service)
            read = gallery.engine.matcher.read
            with service.database.write() as connection:
                for name, theirs in people.items():
                    subject = subjects.add(connection, gallery.collection.id, name, {})
                    for template in theirs:
                        vector = templates.vector_bytes(read([template]).vectors[0, 0])
                        number, _ = faces.add(
                            connection, subject, photo_digest="", details={}, crop=None
                        )
                        templates.add(
                            connection,
                            subject.collection_id,
                            number,
                            gallery.model_id,
                            vector,
                            template,
                        )
            yield service, _gallery(service)


def _gallery(service: Service) -> Gallery:
    return open_gallery(service, OPERATOR, Role.ENROLL, DEFAULT_COLLECTION)


def refusals(service: Service, gallery: Gallery, found: Faces) -> Iterator[str]:
    """Each subject has one photo, and is offered further ones."""
    with service.database.read() as connection:
        first = templates.of_collection(connection, gallery.model_id, gallery.collection.id)
    own = {reference.subject: reference for reference in first}
    names, rng = list(own), np.random.default_rng(0)

    def under_wrong_names(strangers: list[bytes]) -> list[tuple[str, bytes]]:
        return [(str(n), one) for one in strangers for n in rng.choice(names, CLAIMS_PER_STRANGER)]

    offers = {
        "Own photos": [(n, one) for n, theirs in found.enrolled.items() for one in theirs[1:]],
        "Own photos, masked": [(n, one) for n, (one,) in found.masked.items() if n in own],
        "Strangers": under_wrong_names(found.strangers),
        "Strangers, masked": under_wrong_names(found.masked_strangers),
    }
    for kind, offered in offers.items():
        refused = sum(
            not fits(gallery, gallery.engine.matcher.read([one]), [own[name]])
            for name, one in offered
        )
        yield f"{kind}: {refused} of {len(offered)} refused, {refused / len(offered):.2%}"


def with_faults(found: Faces, each: int, seed: int) -> tuple[People, set[tuple[str, str]]]:
    """A gallery with `each` faults of each kind, and the kind and the newer subject of each.

    Half of the faces under a wrong name are a stranger's, and half an enrolled person's.
    """
    rng = np.random.default_rng(seed)
    people = {name: list(theirs) for name, theirs in found.enrolled.items()}
    several = [name for name, theirs in people.items() if len(theirs) > 1]
    donors = rng.choice(several, each + each // 2, replace=False).tolist()
    hosts = rng.choice(
        [name for name in people if name not in donors], each, replace=False
    ).tolist()
    strangers = rng.choice(len(found.strangers), each - each // 2, replace=False)
    wrong = [people[name].pop() for name in donors[each:]] + [found.strangers[n] for n in strangers]
    for host, face in zip(hosts, wrong, strict=True):
        people[host].append(face)
    again = {f"{name} again": [people[name].pop()] for name in donors[:each]}
    return people | again, {("duplicate", n) for n in again} | {("mismatch", n) for n in hosts}


def reviewed(service: Service, planted: set[tuple[str, str]]) -> str:
    began = time.process_time()
    pending = review.review(service, OPERATOR).pending
    review.keep_current(service)
    checked = time.process_time()
    items = review.review(service, OPERATOR, limit=1000).items
    answered = time.process_time()
    reported = [(i.kind, i.subjects[1 if i.kind == "duplicate" else 0].name) for i in items]
    size = _gallery(service).collection.face_count
    hits = len(planted & set(reported))
    alarms = [kind for kind, name in reported if (kind, name) not in planted]
    return (
        f"{size:,} faces: {hits} of {len(planted)} faults found; "
        f"false alarms: {alarms.count('duplicate')} duplicates, {alarms.count('mismatch')} "
        f"mismatches. CPU: {checked - began:.1f} s to check all ({pending:,} subjects pending "
        f"after one request), then {answered - checked:.3f} s a request"
    )


def fill_up(service: Service, real: list[bytes], size: int) -> None:
    gallery = _gallery(service)
    matcher, missing = gallery.engine.matcher, range(gallery.collection.face_count, size)
    for batch in galleries.synthetic(matcher.read(real), matcher.scorer, missing):
        with service.database.write() as connection:
            galleries.add(connection, gallery.collection, gallery.model_id, *batch)


def main(
    lfw: Annotated[Path, Argument(help="LFW, with a folder for each person.")],
    work: Annotated[Path, Option(help="Keeps the templates.")] = Path(".cache/benchmarks"),
    model: Annotated[str, Option(help="As KEDFACE_MODEL.")] = "neural",
    people: int = 2000,
    strangers: int = 300,
    faults: Annotated[int, Option(help="Of each kind, in each round.")] = 20,
    rounds: int = 3,
    size: Annotated[int, Option(help="Synthetic faces fill a last round to this.")] = 100_000,
) -> None:
    work = work.absolute()
    (work / "graphs").mkdir(mode=0o700, parents=True, exist_ok=True)
    with threadpool_limits(1):
        with service_with({}, work, model) as (_, gallery), progress_bars() as progress:
            reader = Reader(usable_cores(), progress, Cache(work / "templates"))
            found = read_faces(gallery.engine, reader, lfw, people, strangers)
        first_photos = {name: theirs[:1] for name, theirs in found.enrolled.items()}
        with service_with(first_photos, work, model) as (service, gallery):
            print(*refusals(service, gallery, found), sep="\n", flush=True)
        for seed in range(rounds + bool(size)):
            faulty, planted = with_faults(found, faults, seed)
            with service_with(faulty, work, model) as (service, _):
                if seed == rounds:
                    fill_up(service, [one for (one,) in first_photos.values()], size)
                print(reviewed(service, planted), flush=True)


if __name__ == "__main__":
    typer.run(main)
