"""Likely faults in a collection."""

from pydantic import Field

from app.api.schemas.common import Id, NextCursor, Score
from app.api.schemas.subjects import EnrolledFace, Subject
from app.gallery.records import FindingKind
from app.http.schemas import Answer


class Finding(Answer):
    id: Id
    kind: FindingKind
    """`duplicate`: two subjects are one person. `mismatch`: a face is not its subject's."""
    subject_ids: list[Id]
    """A duplicate's two subjects, the older first. For a mismatch the face's subject, then any
    other whom the face does match."""
    face_ids: list[Id]
    """One face of each of a duplicate's subjects. For a mismatch the face in doubt, a typical face
    of its subject, then the face of any other subject whom it does match."""
    score: Score
    """How alike the first two faces are."""
    subjects: list[Subject]
    """Those of `subject_ids`."""
    faces: list[EnrolledFace]
    """Those of `face_ids`."""


class Review(Answer):
    items: list[Finding]
    next_cursor: NextCursor
    pending: int = Field(examples=[0])
    """Subjects that are still being checked. Unless it is 0, ask again later for more findings."""
