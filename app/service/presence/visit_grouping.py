"""Storing unknown faces as visits, each with the earlier visits of the same visitor."""

from collections.abc import Iterator
from datetime import timedelta

import numpy as np
from sqlalchemy import Connection

from app.errors import ServiceError
from app.gallery.queries import collections, visits
from app.gallery.queries.sightings import Seen
from app.gallery.queries.templates import search_vectors, vector_bytes
from app.gallery.queries.visits import VisitFace
from app.gallery.records import Collection, new_id
from app.logs import log
from app.service.context import Service
from app.service.models.reprojection import StoredTemplate, reproject
from app.service.models.switching import active_model
from app.service.presence.visit_buffer import UnknownFace
from core.pipeline.engine import Engine, Probe
from core.scoring.thresholds import SHORTLIST, identify_threshold

COMPARED = 2000
"""With how many of a collection's latest visits a new one is compared."""


def store_waiting(service: Service) -> None:
    while face := service.visit_buffer.first():
        try:
            _store(service, face)
        except ServiceError:
            raise  # an outage, so the face waits on
        except Exception:
            log.exception("A visitor's crop could not be stored.")
        service.visit_buffer.drop_first()


def follow_model(service: Service) -> Iterator[None]:
    """After a change of model, makes templates from the crops again, one in each step."""
    while True:
        model = active_model(service)
        with service.database.read() as connection:
            found = visits.of_another_model(connection, model.id)
        if found is None:
            return
        number, face = found
        old = StoredTemplate(face.model_id, face.search_vector, face.template)
        new = reproject(service.engines.get(model), face.crop, old)
        with service.database.write() as connection:
            if isinstance(new, str):  # under this model it could be neither matched nor enrolled
                visits.remove(connection, [number])
            else:
                values = {"search_vector": new.vector, "template": new.template}
                visits.change(connection, number, model_id=model.id, **values)
        yield


def _store(service: Service, unknown: UnknownFace) -> None:
    model = active_model(service)
    engine = service.engines.get(model)
    enrolment = engine.enrol_crop(unknown.crop)
    if enrolment is None:
        return
    with service.database.read() as connection:
        visitor_id = _same_visitor(connection, engine, unknown.collection, enrolment.probe)
    vector = vector_bytes(enrolment.search_vector)
    face = VisitFace(unknown.quality, model.id, vector, enrolment.template, enrolment.crop)
    gap = timedelta(seconds=service.settings.sighting_gap_seconds)
    with service.database.write() as connection:
        locked = collections.find(connection, unknown.collection.name, lock=True)
        if locked and locked.id == unknown.collection.id and locked.keeps_visitors:
            _add_or_join(connection, locked.id, visitor_id or new_id(), unknown.seen, face, gap)


def _same_visitor(
    connection: Connection, engine: Engine, collection: Collection, probe: Probe
) -> str | None:
    """Identification among the visits, at the collection's error rates."""
    vectors = visits.latest_vectors(connection, collection.id, engine.model.id, COMPARED)
    if not vectors:
        return None
    numbers = np.array(list(vectors))
    nearest = np.argsort(-search_vectors(list(vectors.values())) @ probe.search_vector)[:SHORTLIST]
    shortlist = visits.templates(connection, engine.model.id, numbers[nearest].tolist())
    visitor_ids, templates = [one[0] for one in shortlist], [one[1] for one in shortlist]
    ranked = engine.matcher.identify(probe, templates, visitor_ids, len(vectors))
    rates = (collection.false_name_rate, collection.false_match_rate)
    threshold = identify_threshold(*rates, len(vectors))
    return next((one.subject for one in ranked if one.score >= threshold), None)


def _add_or_join(
    connection: Connection,
    collection_id: int,
    visitor_id: str,
    seen: Seen,
    face: VisitFace,
    gap: timedelta,
) -> None:
    """A repeat lengthens its visit. With a better crop the visit also gets a new id.

    So an operator who names a visit by its id enrols the very crop that they looked at.
    """
    for visit in visits.of_visitors(connection, [visitor_id]):
        near = visit.time - gap <= seen.last_seen and seen.time <= visit.last_seen + gap
        if near and visit.source == seen.source:
            seen = Seen(
                seen.source, min(visit.time, seen.time), max(visit.last_seen, seen.last_seen)
            )
            if face.quality <= visit.quality:
                visits.change(connection, visit.number, **vars(seen))
                return
            visits.remove(connection, [visit.number])
            break
    visits.add(connection, collection_id, visitor_id, seen, face)
