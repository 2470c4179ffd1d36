"""A collection as one request sees it, and the search for a probe's candidates in it."""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
from sqlalchemy import Connection

from app.errors import invalid
from app.gallery.queries import collections
from app.gallery.queries.templates import Reference
from app.gallery.records import Collection, Role
from app.service.access.callers import Caller, no_collection
from app.service.context import Service
from app.service.values import clean_rate
from core.arrays import Floats
from core.pipeline.engine import Engine
from core.scoring.consistency import screening_bar
from core.scoring.matcher import Candidate
from core.scoring.template import Templates
from core.scoring.thresholds import SHORTLIST, identify_threshold, verify_threshold

WIDEST_SEARCH = 4096
"""The most faces looked through for further subjects, when a few fill the whole shortlist."""
SCREENED = 8
"""How many of its nearest faces show whether a probe may be given any name."""


class Probe(Protocol):
    @property
    def template(self) -> Templates: ...
    @property
    def search_vector(self) -> Floats: ...


@dataclass(frozen=True)
class StoredProbe:
    """An enrolled face, or one about to be, as a probe."""

    template: Templates
    search_vector: Floats


class Match(NamedTuple):
    subject: str
    subject_id: str
    external_id: str | None
    score: float
    candidate: Candidate[Any]
    """What the matcher knows about the score."""


@dataclass(frozen=True)
class Gallery:
    collection: Collection
    model_id: str
    engine: Engine

    def rate(self, kind: str, asked: float | None = None) -> float:
        """The collection's error rate of that kind, or the request's if the collection allows."""
        own: float = getattr(self.collection, kind)
        if asked is None:
            return own
        laxest = getattr(self.collection, f"max_{kind}") or own
        if clean_rate(kind, asked) > laxest:
            raise invalid(
                kind,
                f"this collection allows at most {laxest:g}. An admin can raise its max_{kind}.",
            )
        return asked

    def naming_threshold(
        self, false_name_rate: float | None = None, false_match_rate: float | None = None
    ) -> float:
        return identify_threshold(
            self.rate("false_name_rate", false_name_rate),
            self.rate("false_match_rate", false_match_rate),
            max(self.collection.face_count, 1),
        )


def open_gallery(service: Service, caller: Caller, role: Role, name: str) -> Gallery:
    caller.require(role, name)
    found = service.rows.find(collections.find_with_model, name)
    if found is None:
        raise no_collection()
    collection, model = found
    return Gallery(collection, model.id, service.engines.get(model))


def rank(
    service: Service,
    gallery: Gallery,
    probes: Sequence[Probe],
    at_least: int = 1,
    without: Container[int] = (),
) -> list[list[Match]]:
    """Each probe's candidates, best first: `at_least` subjects where the collection has them.

    `without` holds the numbers of faces to leave out, where the probe is itself enrolled.
    """
    if not probes or gallery.collection.face_count == 0:
        return [[] for _ in probes]
    with service.metrics.timed("shortlist"), service.database.read() as connection:
        nearest = _nearest(service, connection, gallery, probes, SHORTLIST)
        lists = [
            _shortlist(service, connection, gallery, probe, numbers, at_least, without)
            for probe, numbers in zip(probes, nearest, strict=True)
        ]
    with service.metrics.timed("match"):
        return [_decide(gallery, probe, *found) for probe, found in zip(probes, lists, strict=True)]


def others_named(
    service: Service,
    gallery: Gallery,
    probe: Probe,
    subject_id: str | None,
    without: Container[int],
) -> list[Match]:
    """The subjects but that one whom identify would give the probe. `without` is as for `rank`.

    Mostly there are none, which a few of its nearest faces show at a fraction of the cost.
    """
    threshold, matcher = gallery.naming_threshold(), gallery.engine.matcher
    with service.metrics.timed("shortlist"), service.database.read() as connection:
        [numbers] = _nearest(service, connection, gallery, [probe], SCREENED)
        nearest = _references(service, connection, gallery, numbers)
    if others := [face.template for face in nearest if face.subject_id != subject_id]:
        resemblance = matcher.resemblance(probe.template, matcher.read(others))
        if resemblance.max() < screening_bar(threshold):
            return []
    [ranked] = rank(service, gallery, [probe], without=without)
    return [one for one in ranked if one.score >= threshold and one.subject_id != subject_id]


def score_claim(
    service: Service, gallery: Gallery, claimed: list[Reference], probe: Probe
) -> Candidate[Any]:
    """The score against these faces of one subject, with the collection's others as its cohort.

    So verification, like identification, is stricter among people who look alike.
    """
    return _with_cohort(service, gallery, claimed, probe)[0].candidate


def score_unless_anothers(
    service: Service, gallery: Gallery, claimed: list[Reference], probe: Probe
) -> float | None:
    """The claim's score, or None if it fails and identify would name another subject."""
    own, others = _with_cohort(service, gallery, claimed, probe)
    fails = own.score < verify_threshold(gallery.rate("false_match_rate"), len(claimed))
    named = bool(others) and others[0].score >= gallery.naming_threshold()
    return None if fails and named else own.score


def _with_cohort(
    service: Service, gallery: Gallery, claimed: list[Reference], probe: Probe
) -> tuple[Match, list[Match]]:
    """The claimed subject, and the nearest others, best first."""
    subject_id = claimed[0].subject_id
    with service.metrics.timed("shortlist"), service.database.read() as connection:
        [numbers] = _nearest(service, connection, gallery, [probe], SHORTLIST)
        nearest = _references(service, connection, gallery, numbers)
    cohort = [face for face in nearest if face.subject_id != subject_id]
    with service.metrics.timed("match"):
        ranked = _scored(gallery, probe, claimed + cohort)
    own = next(match for match in ranked if match.subject_id == subject_id)
    return own, [match for match in ranked if match is not own]


def _nearest(
    service: Service, connection: Connection, gallery: Gallery, probes: Sequence[Probe], count: int
) -> list[list[int]]:
    queries = np.stack([probe.search_vector for probe in probes])
    return service.index.search(connection, gallery.collection, gallery.model_id, queries, count)


def _references(
    service: Service, connection: Connection, gallery: Gallery, numbers: list[int]
) -> list[Reference]:
    return service.recent.of_faces(connection, gallery.collection, gallery.model_id, numbers)


def _shortlist(
    service: Service,
    connection: Connection,
    gallery: Gallery,
    probe: Probe,
    numbers: list[int],
    at_least: int,
    without: Container[int],
) -> tuple[list[Reference], list[Reference]]:
    """The faces that decide, and one face each of as many further subjects as were asked for."""
    deciding = _references(service, connection, gallery, [n for n in numbers if n not in without])
    seen = {face.subject_id for face in deciding}
    wanted = min(max(at_least, 2), gallery.collection.subject_count)  # two, to see a near tie
    further: list[Reference] = []
    count = SHORTLIST
    while len(seen) < wanted and len(numbers) == count < WIDEST_SEARCH:
        [numbers] = _nearest(service, connection, gallery, [probe], 4 * count)
        beyond = [number for number in numbers[count:] if number not in without]
        for face in _references(service, connection, gallery, beyond):
            if face.subject_id not in seen and len(seen) < wanted:
                seen.add(face.subject_id)
                further.append(face)
        count *= 4
    return (deciding, further) if deciding else (further, [])


def _decide(
    gallery: Gallery, probe: Probe, deciding: list[Reference], further: list[Reference]
) -> list[Match]:
    """Asking for more candidates lengthens the list, and changes no score already on it."""
    ranked = _scored(gallery, probe, deciding)
    if further:
        extra = {face.subject_id for face in further}
        ranked += [
            match._replace(score=min(match.score, ranked[-1].score))
            for match in _scored(gallery, probe, deciding + further)
            if match.subject_id in extra
        ]
    return ranked


def _scored(gallery: Gallery, probe: Probe, faces: list[Reference]) -> list[Match]:
    if not faces:
        return []
    candidates = gallery.engine.matcher.identify(
        probe,
        [face.template for face in faces],
        [(face.subject, face.subject_id, face.external_id) for face in faces],
        max(gallery.collection.face_count, len(faces)),  # some may have come since it was read
    )
    return [Match(*candidate.subject, candidate.score, candidate) for candidate in candidates]
