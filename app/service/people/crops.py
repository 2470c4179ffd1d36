"""Reads the crops for a page of results. Access was checked when the page was read."""

from collections.abc import Sequence

from app.gallery.queries import faces
from app.gallery.records import StoredFace, Subject
from app.service.access.callers import Caller
from app.service.context import Service

MOST_ON_A_PAGE = 100


def page_size(limit: int, with_crops: bool) -> int:
    return min(limit, MOST_ON_A_PAGE) if with_crops else limit


def of_faces(service: Service, caller: Caller, shown: Sequence[StoredFace]) -> dict[str, bytes]:
    """Returns the faces' crops by face id, and writes an audit entry for each one viewed."""
    with service.database.read() as connection:
        crops = faces.crops(connection, [face.number for face in shown])
    viewed = {face.id: face for face in shown if face.number in crops}.values()
    service.records.audit(
        *(caller.did("face.view", f.collection, f.subject_id, f.id) for f in viewed)
    )
    return {face.id: crops[face.number] for face in viewed}


def of_subjects(service: Service, caller: Caller, shown: Sequence[Subject]) -> dict[str, bytes]:
    """The first crop of each subject that has one, by the subject's id."""
    with service.database.read() as connection:
        first = faces.first_with_crop(connection, [subject.number for subject in shown])
    crops = of_faces(service, caller, first)
    return {face.subject_id: crops[face.id] for face in first if face.id in crops}
