"""Storing unknown faces as visits, each with the earlier visits of the same visitor."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

import numpy as np
from sqlalchemy import Connection

from app.gallery.database import Database
from app.gallery.queries import visits
from app.gallery.queries.templates import search_vectors, vector_bytes
from app.gallery.queries.visits import VisitFace
from app.gallery.records import Collection, NewVisit, Seen, new_id
from app.service.abandonment import stop_if_abandoned
from app.service.context import Service
from app.service.models.engines import Engines
from app.service.models.reprojection import StoredTemplate, reproject
from app.service.models.switching import active_model, require_active
from core.pipeline.decision import decide
from core.pipeline.engine import Engine, Enrolment
from core.scoring.thresholds import SHORTLIST, identify_threshold

COMPARED = 2000
"""A new visit is compared with this many of its collection's latest visits."""


@dataclass(frozen=True)
class DescribedVisit:
    """A visit with all the slow work done that storing it takes, so that no lock is held for it."""

    visit: NewVisit
    enrolment: Enrolment
    engine: Engine
    earlier: dict[int, bytes]
    """The search vectors of the collection's latest visits, by their number."""
    nearest: dict[int, bytes]
    """Those of them that are on this visit's shortlist."""


def describe(database: Database, engines: Engines, new: Sequence[NewVisit]) -> list[DescribedVisit]:
    """For the visits of one collection. A visit whose crop shows no usable face is left out."""
    if not new:
        return []
    with database.read() as connection:
        model = require_active(connection)
        earlier = visits.latest_vectors(connection, new[0].collection_id, model.id, COMPARED)
    engine = engines.get(model)
    return [
        DescribedVisit(visit, enrolment, engine, earlier, _nearest(earlier, enrolment))
        for visit in new
        if (enrolment := engine.enrol_crop(visit.crop))
    ]


def store(
    connection: Connection, collection: Collection, described: DescribedVisit, gap: timedelta
) -> None:
    """Adds the visit to the visitor whom it matches, or to a new one. `collection` is locked."""
    if not collection.keeps_visitors:  # turned off since the call
        return
    visit, enrolment, engine = described.visit, described.enrolment, described.engine
    visitor_id = _same_visitor(connection, collection, described) or new_id()
    vector = vector_bytes(enrolment.search_vector)
    face = VisitFace(visit.quality, engine.model.id, vector, enrolment.template, enrolment.crop)
    _add_or_join(connection, collection.id, visitor_id, visit.seen, face, gap)


def follow_model(service: Service) -> None:
    """After a change of model, makes the visits' templates again from their crops."""
    while True:
        stop_if_abandoned()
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


def _nearest(vectors: dict[int, bytes], enrolment: Enrolment) -> dict[int, bytes]:
    if len(vectors) <= SHORTLIST:
        return vectors
    similarities = search_vectors(list(vectors.values())) @ enrolment.probe.search_vector
    numbers = np.array(list(vectors))[np.argsort(-similarities)[:SHORTLIST]]
    return {number: vectors[number] for number in numbers.tolist()}


def _same_visitor(
    connection: Connection, collection: Collection, new: DescribedVisit
) -> str | None:
    """The id of the earlier visitor whom the visit matches, at the collection's error rates."""
    engine, probe, newest = new.engine, new.enrolment.probe, max(new.earlier, default=0)
    since = visits.latest_vectors(connection, collection.id, engine.model.id, COMPARED, newest)
    numbers = list(_nearest(new.nearest | since, new.enrolment))
    shortlist = visits.templates(connection, engine.model.id, numbers)
    visitor_ids, templates = [one[0] for one in shortlist], [one[1] for one in shortlist]
    compared = min(len(new.earlier) + len(since), COMPARED)
    ranked = engine.matcher.identify(probe.template, templates, visitor_ids, compared)
    rates = (collection.false_name_rate, collection.false_match_rate)
    match = decide(probe, ranked, identify_threshold(*rates, compared)).match
    return match.subject if match else None


def _add_or_join(
    connection: Connection,
    collection_id: int,
    visitor_id: str,
    seen: Seen,
    face: VisitFace,
    gap: timedelta,
) -> None:
    """Adds a visit, or extends the visitor's visit at the same source within `gap` of it.

    If the new crop is better, the extended visit gets a new id. So an operator who names a visit by
    its id always enrols the crop that they looked at.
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
