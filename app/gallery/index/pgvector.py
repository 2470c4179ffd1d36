"""The shortlist inside Postgres, for galleries that a replica should not hold.

A trigger copies each search vector into a narrow table, and a foreign key erases it with its
template. Both act in the writer's own transaction, so a search is never behind, whichever process
wrote. The table is no part of the migrations, because plain Postgres could not make it.

Every vector is compared, since an approximate HNSW index misses some true matches.
"""

import json
from collections.abc import Sequence

from sqlalchemy import Connection, exc, text

from app.gallery.database import Database
from app.gallery.queries.collections import lock_all
from app.gallery.records import Collection
from app.logs import fields, log
from core.arrays import Floats
from core.errors import KedfaceError

BATCH = 4096

# Postgres has no cast from bytes, so vector_of_key reads little-endian float32 itself. A value of
# 2 or more, or NaN, is part of no unit vector and reads as 0, since `halfvec` would refuse it.
_CREATE = """
CREATE EXTENSION IF NOT EXISTS vector;
CREATE TABLE key_vectors (
    face_number bigint NOT NULL,
    collection_id bigint NOT NULL,
    model_id varchar(64) NOT NULL,
    key halfvec NOT NULL,
    PRIMARY KEY (face_number, model_id),
    FOREIGN KEY (face_number, model_id) REFERENCES templates ON DELETE CASCADE
);
ALTER TABLE key_vectors ALTER key SET STATISTICS 0;
CREATE OR REPLACE FUNCTION vector_of_key(key bytea) RETURNS halfvec LANGUAGE sql IMMUTABLE AS $$
    SELECT ARRAY(
        SELECT (get_byte(key, i + 3) & 64 = 0)::int * (1 - 2 * (get_byte(key, i + 3) >> 7))
            * (get_byte(key, i) + 256 * get_byte(key, i + 1) + 65536 * (get_byte(key, i + 2) | 128))
            * 2::float8 ^ (2 * (get_byte(key, i + 3) & 127) + get_byte(key, i + 2) / 128 - 150)
        FROM generate_series(0, length(key) - 1, 4) AS i
    )::halfvec
$$;
CREATE OR REPLACE FUNCTION add_key_vector() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    INSERT INTO key_vectors
    VALUES (NEW.face_number, NEW.collection_id, NEW.model_id, vector_of_key(NEW.key));
    RETURN NULL;
END $$;
CREATE OR REPLACE TRIGGER add_key_vector AFTER INSERT ON templates
FOR EACH ROW EXECUTE FUNCTION add_key_vector();
"""
_COPY = text("""
WITH batch AS (
    SELECT face_number, collection_id, model_id, key FROM templates
    WHERE face_number >= :first ORDER BY face_number LIMIT :count
), copied AS (
    INSERT INTO key_vectors
    SELECT face_number, collection_id, model_id, vector_of_key(key) FROM batch
    WHERE NOT EXISTS (
        SELECT FROM key_vectors
        WHERE face_number = batch.face_number AND model_id = batch.model_id
    )
)
SELECT count(*), max(face_number) FROM batch
""")
# Made last, so it also marks the copy as complete.
_FINISH = """
CREATE INDEX IF NOT EXISTS ix_key_vectors ON key_vectors (collection_id, model_id);
ANALYZE key_vectors;
"""
_NEAREST = text("""
SELECT face_number FROM key_vectors
WHERE collection_id = :collection_id AND model_id = :model_id
ORDER BY key <#> CAST(:query AS halfvec), face_number LIMIT :count
""")


class PgvectorIndex:
    @classmethod
    def open(cls, database: Database) -> "PgvectorIndex":
        """The first start copies the vectors, in short steps while other replicas serve."""
        if database.sqlite_file:
            raise KedfaceError(
                "KEDFACE_INDEX=pgvector needs Postgres. Set KEDFACE_DATABASE_URL, "
                "or unset KEDFACE_INDEX."
            )
        with database.read() as connection:
            complete = _exists(connection, "ix_key_vectors")
        if not complete:
            _create(database)
            _copy_vectors(database)
        return cls()

    def search(
        self,
        connection: Connection,
        collection: Collection,
        model_id: str,
        queries: Floats,
        count: int,
    ) -> list[list[int]]:
        within = {"collection_id": collection.id, "model_id": model_id, "count": count}
        return [
            list(connection.scalars(_NEAREST, within | {"query": json.dumps(query)}))
            for query in queries.tolist()
        ]

    def refresh(
        self, connection: Connection, collections: Sequence[Collection], model_id: str
    ) -> None:
        """The process holds nothing that could fall behind."""


def _exists(connection: Connection, relation: str) -> bool:
    return connection.scalar(text("SELECT to_regclass(:name)"), {"name": relation}) is not None


def _create(database: Database) -> None:
    with database.write() as connection:
        lock_all(connection)
        if _exists(connection, "key_vectors"):
            return
        try:
            connection.exec_driver_sql(_CREATE)
        except (exc.NotSupportedError, exc.ProgrammingError, exc.OperationalError) as error:
            cause = str(error.orig).partition("\n")[0]
            raise KedfaceError(
                f"KEDFACE_INDEX=pgvector cannot be set up: {cause}. Install pgvector 0.7 or later "
                "and have a superuser run CREATE EXTENSION vector, or unset KEDFACE_INDEX."
            ) from error


def _copy_vectors(database: Database) -> None:
    first, seen = 0, BATCH
    while seen == BATCH:  # batches overlap by a face, which may have a second template
        with database.write() as connection:
            lock_all(connection)
            seen, first = connection.execute(_COPY, {"first": first, "count": BATCH}).one()
        log.info("Copying search vectors to pgvector", extra=fields(up_to_face=first))
    with database.write() as connection:
        lock_all(connection)
        connection.exec_driver_sql(_FINISH)
