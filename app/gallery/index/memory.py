"""Exact search over keys held in memory."""

import threading
from collections.abc import Sequence

import numpy as np
from sqlalchemy import Connection

from app.gallery.index import feed
from app.gallery.records import Collection
from core.arrays import Floats


class _Keys:
    """A matrix of keys by face number. Adding and removing take constant time on average."""

    def __init__(self) -> None:
        self._matrix = np.zeros((0, 0), np.float32)
        self._numbers: list[int] = []
        self._rows: dict[int, int] = {}

    def add(self, number: int, key: Floats) -> None:
        if number in self._rows:
            return
        size = len(self._numbers)
        if size == len(self._matrix):
            grown = np.zeros((max(64, 2 * size), len(key)), np.float32)
            if size:
                grown[:size] = self._matrix
            self._matrix = grown
        self._matrix[size] = key
        self._numbers.append(number)
        self._rows[number] = size

    def remove(self, number: int) -> None:
        row = self._rows.pop(number, None)
        if row is None:
            return
        moved = self._numbers.pop()
        last = len(self._numbers)
        if row != last:
            self._matrix[row], self._numbers[row], self._rows[moved] = (
                self._matrix[last],
                moved,
                row,
            )
        self._matrix[last] = 0

    def nearest(self, query: Floats, count: int) -> list[int]:
        size = len(self._numbers)
        if size == 0:
            return []
        distances = -(self._matrix[:size] @ query)
        rows = np.argpartition(distances, min(count, size) - 1)[:count]
        numbers = [self._numbers[row] for row in rows.tolist()]
        return [number for _, number in sorted(zip(distances[rows].tolist(), numbers, strict=True))]


class _Replica:
    """One collection's keys under one model, as of `revision`. Use it under its lock."""

    def __init__(self, collection_id: int, model_id: str) -> None:
        self.lock = threading.Lock()
        self.keys = _Keys()
        self._of = (collection_id, model_id)
        self._revision: int | None = None

    def catch_up(self, connection: Connection, revision: int) -> None:
        if self._revision is not None and revision < self._revision:
            # Either the caller read it a while ago, or the database was restored from a backup.
            revision = feed.revision_of(connection, self._of[0])
        if revision == self._revision:
            return
        changes = None
        if self._revision is not None:
            changes = feed.changes_between(connection, *self._of, self._revision, revision)
        if changes is None:
            self.keys = self._load(connection)
        for change in changes or ():
            if change.key is None:
                self.keys.remove(change.face_number)
            else:
                self.keys.add(change.face_number, change.key)
        self._revision = revision

    def _load(self, connection: Connection) -> _Keys:
        loaded = _Keys()
        for numbers, keys in feed.all_keys(connection, *self._of):
            for number, key in zip(numbers, keys, strict=True):
                loaded.add(number, key)
        return loaded


class MemoryIndex:
    def __init__(self) -> None:
        self._replicas: dict[tuple[int, str], _Replica] = {}

    def search(
        self,
        connection: Connection,
        collection: Collection,
        model_id: str,
        queries: Floats,
        count: int,
    ) -> list[list[int]]:
        replica = self._replica(collection.id, model_id)
        with replica.lock:
            replica.catch_up(connection, collection.revision)
            return [replica.keys.nearest(query, count) for query in queries]

    def refresh(
        self, connection: Connection, collections: Sequence[Collection], model_id: str
    ) -> None:
        for gone in set(self._replicas) - {(collection.id, model_id) for collection in collections}:
            self._replicas.pop(gone, None)
        for collection in collections:
            replica = self._replica(collection.id, model_id)
            with replica.lock:
                replica.catch_up(connection, collection.revision)

    def _replica(self, collection_id: int, model_id: str) -> _Replica:
        of = (collection_id, model_id)
        return self._replicas.get(of) or self._replicas.setdefault(of, _Replica(*of))
