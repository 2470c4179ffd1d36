"""Shortlisted templates and their owners, kept for as long as their collection stays unchanged.

Reading a shortlist's rows takes longer than deciding on them. Every change to such a row raises the
collection's revision, which each request reads, so no replica answers from an outdated row.
"""

from collections.abc import Sequence

from sqlalchemy import Connection

from app.gallery.queries import templates
from app.gallery.queries.templates import Reference
from app.gallery.records import Collection, now

MOST_FACES = 20_000
"""The most faces kept in all, about 25 MB. A larger collection is always read from the database."""


class RecentFaces:
    """A thread-safe cache in front of `templates.of_faces`."""

    def __init__(self) -> None:
        self._kept: dict[tuple[int, int, str], dict[int, Reference]] = {}

    def of_faces(
        self, connection: Connection, collection: Collection, model_id: str, numbers: Sequence[int]
    ) -> list[Reference]:
        """As `templates.of_faces`, and at least as fresh as `collection.revision`."""
        if collection.face_count > MOST_FACES:
            return templates.of_faces(connection, model_id, numbers)
        kept = self._kept.setdefault((collection.id, collection.revision, model_id), {})
        found = {number: kept[number] for number in numbers if number in kept}
        if missing := [number for number in numbers if number not in found]:
            read = {f.face_number: f for f in templates.of_faces(connection, model_id, missing)}
            found |= read
            if sum(map(len, self._kept.copy().values())) < MOST_FACES:
                kept |= read
        moment, faces = now(), (found[number] for number in numbers if number in found)
        return [face for face in faces if face.expires_at is None or face.expires_at > moment]

    def keep_only(self, collections: Sequence[Collection], model_id: str) -> None:
        """Forget all but these revisions, so that no erased name or template stays behind."""
        current = {(collection.id, collection.revision, model_id) for collection in collections}
        for outdated in set(self._kept) - current:
            self._kept.pop(outdated, None)
