"""Indexes find the enrolled faces nearest to a probe. They hold only copies from the database."""

from collections.abc import Sequence
from typing import Protocol

from sqlalchemy import Connection

from app.gallery.database import Database
from app.gallery.index.memory import MemoryIndex
from app.gallery.index.pgvector import PgvectorIndex
from app.gallery.records import Collection
from app.settings import Settings
from core.arrays import Floats
from core.spare_threads import SpareThreads


class Index(Protocol):
    """A nearest-neighbour search over each collection's faces. It must be thread-safe."""

    def search(
        self,
        connection: Connection,
        collection: Collection,
        model_id: str,
        queries: Floats,
        count: int,
    ) -> list[list[int]]:
        """For each row of `queries`, the numbers of the `count` faces of largest inner product.

        Best first, and at least as fresh as `collection.revision`.
        """

    def refresh(
        self, connection: Connection, collections: Sequence[Collection], model_id: str
    ) -> None:
        """Catch up with these collections, and forget all others and any other model.

        Called at start, every second and after a deletion, so that no erased vector stays behind.
        """


def open_index(settings: Settings, database: Database, spare: SpareThreads) -> Index:
    return (
        PgvectorIndex.open(database) if settings.index == "pgvector" else MemoryIndex(spare=spare)
    )
