"""Galleries of any size, written straight to the database: real templates, then synthetic ones."""

import time
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from uuid import UUID

import numpy as np
from sqlalchemy import Connection, insert

from app.gallery import tables
from app.gallery.queries import collections, subjects, templates
from app.gallery.records import Collection, now
from core.scoring.scorer import Scorer
from core.scoring.template import Templates

BATCH = 10_000
SYNTHETIC = "synthetic"
"""How the name of each synthetic subject starts."""


def synthetic(
    real: Templates, scorer: Scorer, numbers: range
) -> Iterator[tuple[list[str], Templates]]:
    """Batches of people drawn from a normal distribution with the real faces' mean and covariance.

    A face's views are drawn together, so that its occluded views resemble it as real ones do.
    """
    flat = real.vectors.reshape(len(real), -1)
    mean = flat.mean(axis=0)
    _, strengths, directions = np.linalg.svd(flat - mean, full_matrices=False)
    spread = directions * strengths[:, None] / len(real) ** 0.5
    for start in range(0, len(numbers), BATCH):
        batch = numbers[start : start + BATCH]
        rng = np.random.default_rng(batch.start)
        drawn = mean + rng.standard_normal((len(batch), len(spread)), np.float32) @ spread
        yield (
            [f"{SYNTHETIC} {number}" for number in batch],
            scorer.templates(
                drawn.reshape(len(batch), *real.vectors.shape[1:]),
                rng.choice(real.conditions, len(batch)),
                rng.choice(real.looks, len(batch)),
            ),
        )


def add(
    connection: Connection,
    collection: Collection,
    model_id: str,
    names: Sequence[str],
    faces: Templates,
    crops: Sequence[bytes] = (),
) -> None:
    """One subject for each face, as if reviewed. No change is logged, so an index loads afresh."""
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("PRAGMA cache_size = -1000000")
    # Ids that rise are appended to their index. Random ones would rewrite most of it each time.
    first = time.time_ns() << 32
    ids = [str(UUID(int=first + row)) for row in range(len(names))]
    shared = {"collection_id": collection.id, "created_at": now()}
    alike = shared | {"updated_at": now(), "face_count": 1, "metadata": {}}
    owners = connection.scalars(
        insert(tables.subjects).returning(tables.subjects.c.number),
        [
            alike | {"id": one, "reviewed_model": model_id} | subjects.name_columns(name)
            for one, name in zip(ids, names, strict=True)
        ],
    ).all()
    alike = shared | {"photo_digest": "", "details": {}}
    numbers = connection.scalars(
        insert(tables.faces).returning(tables.faces.c.number),
        [
            alike | {"id": one, "subject_number": owner, "crop": crop}
            for one, owner, crop in zip_longest(ids, sorted(owners), crops)
        ],
    ).all()
    rows = zip(sorted(numbers), faces.vectors[:, 0], faces.to_bytes(), strict=True)
    alike = {"collection_id": collection.id, "model_id": model_id}
    connection.execute(
        insert(tables.templates),
        [
            alike
            | {"face_number": number, "key": templates.vector_bytes(row), "template": template}
            for number, row, template in rows
        ],
    )
    collections.count(connection, collection.id, subjects=len(names), faces=len(names))
