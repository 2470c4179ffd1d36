"""The index that each process holds in memory, and keeps up with the database by revision."""

import threading
from collections.abc import Iterable, Sequence

from sqlalchemy import Connection

from app.gallery.index import feed
from app.gallery.index.blocks import BLOCK, VectorBlocks
from app.gallery.records import Collection
from core.arrays import Floats
from core.spare_threads import NO_SPARE_THREADS, SpareThreads


class _Replica:
    """One collection's search vectors under one model. They are None until it has had a face."""

    def __init__(self, source: feed.Source, block: int) -> None:
        self._source = source
        self._block = block
        self._vectors: VectorBlocks | None = None
        self._revision: int | None = None
        self._changing = threading.Lock()

    def as_of(self, connection: Connection, revision: int) -> VectorBlocks | None:
        """The vectors at `revision` or later. A caller waits only if they are at another one."""
        if revision != self._revision:
            with self._changing:
                self._catch_up(connection, revision)
        return self._vectors

    def _catch_up(self, connection: Connection, revision: int) -> None:
        if self._revision is not None and revision < self._revision:
            # Either the caller read it a while ago, or the database was restored from a backup.
            revision = feed.revision_of(connection, self._source.collection_id)
        try:
            if self._revision is None:
                raise feed.GapError
            changes = feed.changes_between(connection, self._source, self._revision, revision)
            self._vectors = self._applied(self._vectors, changes)
        except feed.GapError:
            self._vectors = self._applied(None, feed.all_vectors(connection, self._source))
        self._revision = revision

    def _applied(
        self, vectors: VectorBlocks | None, batches: Iterable[feed.Batch]
    ) -> VectorBlocks | None:
        for batch in batches:
            if len(batch.added):
                vectors = vectors or VectorBlocks(batch.vectors.shape[1], self._block)
                vectors.add(batch.added, batch.vectors)
            if vectors and len(batch.removed):
                vectors.remove(batch.removed)
        return vectors


class MemoryIndex:
    def __init__(self, block: int = BLOCK, spare: SpareThreads = NO_SPARE_THREADS) -> None:
        self._spare = spare
        self._block = block
        self._replicas: dict[feed.Source, _Replica] = {}

    def search(
        self,
        connection: Connection,
        collection: Collection,
        model_id: str,
        queries: Floats,
        count: int,
    ) -> list[list[int]]:
        vectors = self._vectors(connection, collection, model_id)
        return vectors.nearest(queries, count, self._spare) if vectors else [[] for _ in queries]

    def refresh(
        self, connection: Connection, collections: Sequence[Collection], model_id: str
    ) -> None:
        wanted = {feed.Source(collection.id, model_id) for collection in collections}
        for gone in set(self._replicas) - wanted:
            self._replicas.pop(gone, None)
        for collection in collections:
            self._vectors(connection, collection, model_id)

    def _vectors(
        self, connection: Connection, collection: Collection, model_id: str
    ) -> VectorBlocks | None:
        source = feed.Source(collection.id, model_id)
        replica = self._replicas.get(source) or self._replicas.setdefault(
            source, _Replica(source, self._block)
        )
        return replica.as_of(connection, collection.revision)
