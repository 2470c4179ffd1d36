"""What all benchmarks share: the photos, and the galleries made from them in a work folder."""

import secrets
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np
from sqlalchemy import Connection

from app.gallery.queries import collections
from app.gallery.records import Collection
from app.service.models.choosing import settled_model
from app.service.people.collections import COLLECTION_DEFAULTS
from app.service.runtime.opening import open_service
from app.settings import Settings
from app.weights import HubRuntime
from benchmarks import galleries
from benchmarks.servers import Program, Server, form, running
from core.data.cache import Cache
from core.data.lfw import single_sample_split
from core.data.reader import Reader
from core.data.samples import Role, Sample
from core.errors import DataError
from core.evaluation.face_sets import FaceReader, FaceSet
from core.images.decode import open_photo
from core.model.file import load_model, packaged_model
from core.model.model import Pipeline
from core.pipeline.engine import Engine
from core.progress import Progress, no_progress

COLLECTION = "benchmark"
_KEY = secrets.token_hex()

Table = tuple[str, list[dict[str, object]]]
"""A title, and rows by column."""
Gallery = dict[str, str]
"""The settings, by their lower-case names, of a service that holds it."""


@dataclass(frozen=True)
class Bench:
    photos: Path
    """A folder per person, split into gallery and probes as for `kedface evaluate`."""
    work: Path
    weights_dir: Path | None
    probe_count: int
    threads: int = 1
    progress: Progress = no_progress
    model: Pipeline = "neural"

    @cached_property
    def samples(self) -> list[Sample]:
        return single_sample_split(self.photos)

    @cached_property
    def enrolled(self) -> list[Sample]:
        return [sample for sample in self.samples if sample.role == Role.GALLERY]

    @cached_property
    def probes(self) -> list[Sample]:
        """Of enrolled people and of strangers, in a fixed random order."""
        every = [sample for sample in self.samples if sample.role == Role.PROBE]
        order = np.random.default_rng(0).permutation(len(every))
        return [every[index] for index in order[: self.probe_count]]

    @cached_property
    def forms(self) -> list[bytes]:
        return forms_of([probe.path.read_bytes() for probe in self.probes])

    @property
    def runtime(self) -> HubRuntime:
        return HubRuntime(self.weights_dir, self.work / "graphs")

    @cached_property
    def engine(self) -> Engine:
        return Engine.open(load_model(packaged_model(self.model)), self.runtime)

    @cached_property
    def faces(self) -> FaceReader:
        reader = Reader(self.threads, self.progress, Cache(self.work / "captures"))
        return FaceReader(reader, self.engine)

    @cached_property
    def real(self) -> FaceSet:
        faces = self.faces.read(self.enrolled, "Making templates", as_references=True)
        return faces[faces.found]

    def portraits(self, samples: Sequence[Sample], count: int) -> list[Sample]:
        """The first `count` that show one face, which can be enrolled."""

        def is_portrait(sample: Sample) -> bool:
            faces = self.engine.detect(photo := open_photo(sample.path.read_bytes()))
            return len(faces) == 1 and not self.engine.describe(photo, faces)[0].quality.problem

        return list(islice(filter(is_portrait, samples), count))

    def settings(self, data_dir: Path, database_url: str | None = None) -> Gallery:
        chosen = {
            "data_dir": data_dir,
            "database_url": database_url,
            "weights_dir": self.weights_dir,
            "model": self.model,
        }
        return {name: str(value) for name, value in chosen.items() if value}

    def gallery(self, size: int, real: int, database_url: str | None = None) -> Gallery:
        """`size` faces, at most `real` of them real. Made once, and topped up when used again."""
        model = self.engine.model
        name = f"{model.id}-{min(real, len(self.real))}-of-{size}"
        settings = self.settings(self.work / ("postgres" if database_url else name), database_url)
        with closing(open_service(Settings.model_validate(settings))) as service:
            if not (cache := service.settings.data_dir / "cache").exists():
                cache.symlink_to(self.work / "graphs")  # the networks are rewritten once for all
            with service.database.write() as connection:
                collection = _collection(connection)
            with settled_model(service):
                faces = self.real.references[:real]
                if collection.face_count == 0:
                    names = self.real.people[:real].tolist()
                    # An LFW photo takes as much room as the crop that an enrolment stores.
                    crops = [Path(path).read_bytes() for path in self.real.paths[:real]]
                    with service.database.write() as connection:
                        galleries.add(connection, collection, model.id, names, faces, crops)
                first = collection.revision or len(faces)
                missing = range(first, first + size - (collection.face_count or len(faces)))
                batches = galleries.synthetic(self.real.references, model.scorer, missing)
                total = -(-len(missing) // galleries.BATCH)
                for batch in self.progress(batches, f"Filling a gallery of {size:,}", total):
                    with service.database.write() as connection:
                        galleries.add(connection, collection, model.id, *batch)
        return settings

    def run(self, program: Program) -> AbstractContextManager[Server]:
        return running(program, self.work / "servers.log")


def kedface(gallery: Gallery) -> Program:
    """At its default settings."""
    settings = gallery | {"admin_key": _KEY}
    environment = {f"KEDFACE_{name.upper()}": value for name, value in settings.items()}
    command = [sys.executable, "-m", "app.cli.main", "serve"]
    return Program(command, environment, _KEY)


def forms_of(photos: Sequence[bytes]) -> list[bytes]:
    """Each as the body of an identify."""
    return [form(photo, collection=COLLECTION) for photo in photos]


def in_rounds(forms: Sequence[bytes], rounds: int) -> list[Sequence[bytes]]:
    """Services take turns at each part, so that a slow minute of the machine falls on all."""
    size = -(-len(forms) // rounds)
    return [forms[start : start + size] for start in range(0, len(forms), size)]


def _collection(connection: Connection) -> Collection:
    if any(found.face_count for found in collections.every(connection) if found.name != COLLECTION):
        raise DataError("This database holds a gallery. Give the benchmark one of its own.")
    found = collections.find(connection, COLLECTION)
    return found or collections.add(connection, COLLECTION, **COLLECTION_DEFAULTS)
